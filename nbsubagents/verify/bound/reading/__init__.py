"""How a written figure is read and compared with a value: numbers, dates, names and tests."""
