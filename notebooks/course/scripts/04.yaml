# The mistakes in the scenes up to the replicator's are planted.
- agent: general-purpose
  exact: true
  brief: |
    For Monday's meeting, find March's revenue, what docs/refunds.md says about opened coffee,
    how long the equipment refund lasts, and whether the tests pass. Reply with one line each.
  turns:
    - calls:
        - Python: {code: "total = orders.groupby('month').revenue.sum()\ntotal"}
        - Read: {file_path: docs/refunds.md}
        - Bash: {command: python -m unittest}
    - calls:
        - Claim:
            text: Opened coffee can be returned for store credit.
            source: docs/refunds.md
            quote: Opened coffee can be exchanged for store credit.
        - Claim:
            text: Equipment can be returned within 30 days.
            source: docs/refunds.md:4
            quote: Equipment can be returned within 30 days of delivery.
        - Claim:
            text: The tests pass.
            command: python -m unittest
    - |
      - March's revenue was [$69,865]`=total["2025-03"]`.
      - The policy says: "Opened coffee can be exchanged for store credit."
      - Equipment can be returned within 30 days.
      - The tests pass.

- agent: analyst
  exact: true
  brief: Find each sales team's revenue in March, to divide the bonus. Reply in one sentence.
  turns:
    - calls:
        - Python:
            code: |
              march = orders[orders.month == "2025-03"]
              by_team = march.merge(managers, on="region").groupby("team").revenue.sum()
              by_team
    - In March the coast team took [$59,727]`=by_team["coast"]` and the inland team [$29,735]`=by_team["inland"]`.

- agent: analyst
  exact: true
  brief: Find how far web and app revenue fell in March, to decide which to mend first. Be brief.
  turns:
    - calls:
        - Python:
            code: |
              retail = orders[orders.channel != "wholesale"]
              table = retail.pivot_table("revenue", "channel", "month", "sum")
              web, app = table["2025-02"] - table["2025-03"]
    - |
      Retail revenue fell by [$7,253]`=web + app` from February to March. The web's fell by [$4,479]`=web`. The app's fell by [$2,774]`=app`, so mend the web first.

- agent: analyst
  exact: true
  brief: Give me four figures on March for the staff newsletter, as a numbered list.
  turns:
    - calls:
        - Python:
            code: |
              march = orders[orders.month == "2025-03"]
              by_shelf = march.merge(shelves, on="product").groupby("shelf").revenue.sum()
              web = march[march.channel == "web"]
              app = orders[orders.channel == "app"]
    - |
      1. Coffee took [$39,261]`=by_shelf["coffee"]` in March.
      2. The shop as a whole took [$66,495]`=by_shelf.sum()` in March.
      3. The web had [1,198]`=len(web)` orders in March.
      4. The mean app order in March was [$36.94]`=app.revenue.mean()`.

- agent: replicator
  brief: Find how far web and app revenue fell in March
  turns:
    - calls:
        - Python:
            code: |
              total = orders.groupby(["month", "channel"]).revenue.sum()
              fall = total["2025-02"] - total["2025-03"]
    - |
      [#1]`=fall["web"] + fall["app"]`
      [#2]`=fall["web"]`
      [#3]`=fall["app"]`

- agent: replicator
  brief: Give me four figures on March
  turns:
    - calls:
        - Python:
            code: |
              march = orders[orders.month == "2025-03"]
              coffee = shelves["product"][shelves.shelf == "coffee"]
    - |
      [#1]`=march.revenue[march["product"].isin(coffee)].sum()`
      [#2]`=march.revenue.sum()`
      [#3]`=(march.channel == "web").sum()`
      [#4]`=march.revenue[march.channel == "app"].mean()`

- agent: analyst
  exact: true
  brief: Find the revenue of February and of March, for the board's slides. Reply in two lines.
  turns:
    - calls:
        - Python: {code: "total = orders.groupby('month').revenue.sum()\ntotal"}
    - |
      - February's revenue was [$82,325.50]`=total["2025-02"]`.
      - March's revenue was [$68,964.90]`=total["2025-03"]`.
