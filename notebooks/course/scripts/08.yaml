- agent: analyst
  exact: true
  brief: |
    Find what goes with cancelling, so that we can choose one thing to fix next quarter.
    Each row is one subscriber after 90 days. We know that prepaid plans cancel less.
    The roasters suspect the dark roast. Use only the shared table.
    Reply in under 80 words, with rates and one plot.
  turns:
    - say: I will check the table, then compare the rate across each column.
      calls:
        - Python:
            code: |
              import matplotlib.pyplot as plt

              print("duplicates:", subscribers.subscriber_id.duplicated().sum())
              figure, axes = plt.subplots(1, 3, figsize=(6, 1.9), sharey=True, layout="tight")
              for column, axis in zip(["roast", "plan", "first_box"], axes):
                  rates = subscribers.groupby(column).cancelled.mean()
                  (100 * rates).plot.bar(ax=axis, rot=0, ylabel="% cancelled", fontsize=8)
              plt.show()
    - calls:
        - Python:
            code: |
              box = subscribers.groupby("first_box").cancelled.mean()
              roast = subscribers.groupby("roast").cancelled.mean()
              box, roast
    - |
      - **A late first box.** After one, [31.1%]`=box["late"]` cancelled, against [12.9%]`=box["on time"]` of the rest. That is [more than double]`=box["late"] > 2 * box["on time"]`.
      - **The medium roast, and not the dark.** Of its drinkers [19.5%]`=roast["medium"]` cancelled, against [12.9%]`=roast["dark"]` for dark. That is [over 25% more]`=roast["medium"] / roast["dark"] - 1 > 0.25`.
  follow_ups:
    - message: Could the plan explain that? Compare late and on-time boxes within each plan.
      turns:
        - calls:
            - Python:
                code: |
                  by_plan = subscribers.pivot_table("cancelled", "plan", "first_box", "mean")
                  by_plan
        - |
          The plan does not explain it. A late first box goes with [more cancelling in both]`=(by_plan["late"] > by_plan["on time"]).all()`. Here is the percentage who cancelled:

          `=(100 * by_plan).round(1)`

# The unfair comparison is planted.
- agent: analyst
  exact: true
  brief: Find which carrier is more reliable, so that we can drop the other. Reply in two sentences.
  turns:
    - calls:
        - Python: {code: "late = deliveries.groupby('carrier').late.mean()\nlate"}
    - Parcelo is more reliable, so drop Swift. Parcelo was late with [10.6%]`=late["Parcelo"]` of its parcels, and Swift with [18.5%]`=late["Swift"]`.

- agent: reviewer
  brief: Find which carrier is more reliable
  turns:
    - say: The comparison is fair only if both carriers get the same kind of parcel.
      calls:
        - Python:
            code: |
              rural = (deliveries.route == "rural").groupby(deliveries.carrier).mean()
              late = deliveries.pivot_table("late", "route", "carrier", "mean")
              rural, late
    - |
      The report compares unlike loads. Rural parcels are [73%]`=rural["Swift"]` of Swift's load and [10%]`=rural["Parcelo"]` of Parcelo's, and they are late far more often with either carrier.

      On each route, Swift is [the better one]`=(late["Swift"] < late["Parcelo"]).all()`. Dropping it would hand the hardest parcels to the carrier that is worse at them.
