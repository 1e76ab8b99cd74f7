- agent: analyst
  exact: true
  brief: |
    Write clean(table) for our monthly sign-ups: drop repeated rows, and blank skipped ages.
    Leave its result in tidy. Reply in two sentences, with the mean age.
  turns:
    - say: I will look at the faults first.
      calls:
        - Python:
            code: |
              print("repeated:", signups.duplicated().sum())
              signups.age.describe()
    - calls:
        - Python:
            code: |
              def clean(table):
                  table = table.drop_duplicates()
                  return table.assign(age=table.age.where(table.age != -1))


              tidy = clean(signups)
              print(tidy.head())
    - I dropped [14]`=len(signups) - len(tidy)` repeated rows and blanked [94]`=tidy.age.isna().sum()` ages of -1. The mean age is now [43.1]`=tidy.age.mean()`.
