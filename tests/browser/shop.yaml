# The scripted runs in the manual's pictures. Their tools and checks run for real.
- brief: fuel economy rose
  turns:
    - say: I will compare 1970 with 1982, starting with weight.
      calls:
        - Python:
            code: |
              import matplotlib.pyplot as plt
              plt.rc("font", size=8)
              _, axes = plt.subplots(figsize=(7.4, 1.4))
              for year in (1970, 1982):
                  made = cars[cars.Year.dt.year == year]
                  axes.scatter(made.Weight_in_lbs, made.Miles_per_Gallon, s=9, label=year)
              axes.set(xlabel="weight (lb)", ylabel="mpg", ylim=(0, 50))
              axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
              axes.spines[["top", "right"]].set_visible(False)
    - calls:
        - Claim:
            text: Mean mileage rose by 13.4 mpg.
            code: |
              rated = cars.dropna(subset="Miles_per_Gallon")
              mileage = rated.groupby(rated.Year.dt.year).Miles_per_Gallon.mean()
              mileage[1982] - mileage[1970]
        - Claim:
            text: Mean weight fell by 26%.
            code: |
              rated = cars.dropna(subset="Miles_per_Gallon")
              weight = rated.groupby(rated.Year.dt.year).Weight_in_lbs.mean()
              weight[1982] / weight[1970] - 1
        - Claim:
            text: Mean horsepower fell by 60%.
            code: |
              rated = cars.dropna(subset="Miles_per_Gallon")
              power = rated.groupby(rated.Year.dt.year).Horsepower.mean()
              power[1982] / power[1970] - 1
    - seconds: 3
      say: >-
        **Mean mileage rose by 13.4 mpg as cars became smaller.** Mean weight fell by 26%, and mean
        horsepower fell by 60%.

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
