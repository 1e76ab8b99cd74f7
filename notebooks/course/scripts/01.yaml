- agent: analyst
  exact: true
  brief: |
    Find why March revenue fell, for Monday's forecast. Refunds are already netted out.
    Return at most three causes, each with a number.
  turns:
    - say: I will check the table for faults first, then split the change by channel.
      seconds: 0.5
      calls:
        - Python:
            code: |
              print("duplicates:", orders.order_id.duplicated().sum())
              print(orders.groupby("month").date.nunique())
              by_channel = orders.pivot_table("revenue", "channel", "month", "sum")
              by_channel["change"] = by_channel["2025-03"] - by_channel["2025-02"]
              by_channel
    - say: All three channels fell. They may not have fallen for one reason, so I will look at each.
      seconds: 0.5
      calls:
        - Python:
            code: |
              wholesale = orders[orders.channel == "wholesale"]
              print(wholesale.pivot_table("revenue", "customer", "month", "sum"))
              print(orders.pivot_table("order_id", ["channel", "coupon"], "month", "count"))
        - Python:
            code: |
              import matplotlib.pyplot as plt

              retail = orders[orders.channel != "wholesale"]
              daily = retail.pivot_table("order_id", "date", "channel", "count")
              daily.plot(figsize=(6, 2.2), title="Orders a day", xlabel="", ylim=0)
              plt.show()
              daily.app[daily.app < 10]
    - say: Three separate causes. I will put each figure in a variable.
      calls:
        - Python:
            code: |
              fall = -by_channel["change"]
              buyers = wholesale.groupby("month").customer.nunique()
              is_slow = daily.app < 10
              slow, usual = daily.app[is_slow], daily.app[~is_slow]
              leaked = orders[(orders.coupon == "STAFF40") & (orders.channel == "web")]
    - say: |
        March revenue fell by [$13,361]`=fall.sum()` ([16.2%]`=fall.sum() / by_channel["2025-02"].sum()`) from February, for a different reason in each channel.

        1. **Wholesale fell by [$6,108]`=fall["wholesale"]`.** A large account stopped ordering: the number of wholesale customers went from [4]`=buyers["2025-02"]` to [3]`=buyers["2025-03"]`.
        2. **App fell by [$4,479]`=fall["app"]`.** From [10 March]`=slow.index.min()` to [19 March]`=slow.index.max()` it took [3.1]`=slow.mean()` orders a day, against [29.5]`=usual.mean()` on other days. It has recovered.
        3. **Web fell by [$2,774]`=fall["web"]`.** The coupon STAFF40 was used on [616]`=len(leaked)` web orders, the first on [3 March]`=leaked.date.min()`. It is still in use.

        March has more days than February, so these figures understate the fall per day. The table does not say why the account left or what went wrong in the app.

        [Needs user decision] Should the forecast assume that the coupon is withdrawn?

- agent: Explore
  exact: true
  brief: where is the churn label defined?
  turns:
    - say: I will search the whole project for the word.
      seconds: 2
      calls:
        - Grep: {pattern: churn, -i: true, output_mode: content}
    - say: There are two places. I will read both.
      seconds: 2
      calls:
        - Read: {file_path: pipeline/labels.py}
        - Read: {file_path: sql/dashboard.sql}
    - calls:
        - Claim:
            text: The retention model counts a customer as churned after 45 days.
            source: pipeline/labels.py:3
            quote: CHURN_DAYS = 45
        - Claim:
            text: The dashboard counts a customer as churned after 60 days.
            source: sql/dashboard.sql:4
            quote: MAX(date) < CURRENT_DATE - INTERVAL '60 days' AS churned
    - say: |
        It is defined twice, and the two disagree.

        - `pipeline/labels.py:3`: the retention model uses 45 days without an order.
        - `sql/dashboard.sql:4`: the dashboard uses 60 days.
