# The scripted runs in the manual's pictures. Their tools and checks run for real.
- brief: fuel economy rise
  turns:
    - say: I will compare 1970 with 1982, starting with weight.
      calls:
        - Python:
            code: |
              rated = cars.dropna(subset="Miles_per_Gallon")
              rated.describe()
              by_year = rated.groupby(rated.Year.dt.year).mean(numeric_only=True)
              change = by_year.loc[1982] / by_year.loc[1970] - 1
              gain = by_year.Miles_per_Gallon[1982] - by_year.Miles_per_Gallon[1970]
              change
        - Python:
            code: |
              import matplotlib.pyplot as plt
              plt.rc("font", size=8)
              chart, axes = plt.subplots(figsize=(7.4, 1.1))
              for year in (1970, 1982):
                  made = rated[rated.Year.dt.year == year]
                  axes.scatter(made.Weight_in_lbs, made.Miles_per_Gallon, s=9, label=year)
              axes.set(xlabel="weight (lb)", ylabel="mpg", ylim=(0, 50))
              axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
              axes.spines[["top", "right"]].set_visible(False)
    - seconds: 3
      say: |-
        Mileage rose by [13.4]`=gain` mpg as cars got smaller. Weight fell [26%]`=-change.Weight_in_lbs` and horsepower [45%]`=-change.Horsepower`.

        `=chart`

- brief: Draft the forecast
  turns:
    - say: Two things to settle first, and they can run side by side.
      calls:
        - Agent: {subagent_type: Explore, description: Find the churn label, prompt: "Where is the churn label defined?"}
        - Agent: {subagent_type: analyst, description: Check seasonality, prompt: "Is a dip in March usual?"}
    - The forecast can keep its seasonal terms.
- brief: churn label
  turns:
    - {seconds: 2, say: I will search the pipeline., calls: [{Grep: {pattern: churn}}]}
    - calls:
        - Claim: {text: Churn is 90 idle days., source: "labels.py:1", quote: "churned = idle_days > 90"}
    - "`labels.py` marks a customer as churned after 90 idle days."
- brief: dip in March
  turns:
    - seconds: 3
      say: The shared table has only this year, so I need last year's from the warehouse.
      calls: [{Glob: {pattern: "*.sql"}}, {Read: {file_path: labels.py}}]
    - say: No saved query covers it. I will ask for the same weeks of last year.
      calls: [{warehouse: {sql: SELECT month FROM orders_last_year}}]
    - Last March had no such dip.

- brief: Look for outliers
  item: Asia
  turns: [{calls: [{warehouse: {sql: SELECT * FROM refunds}}]}, Nothing stands out.]
- brief: Look for outliers
  turns: [{seconds: 2, say: Nothing stands out in this region.}]

- brief: Shorten the churn window
  turns:
    - calls: [{Read: {file_path: labels.py}}]
    - seconds: 1
      say: The window is set in one place.
      calls: [{Edit: {file_path: labels.py, old_string: "> 90", new_string: "> 60"}}]
    - The window is shorter now.
