- &region
  agent: analyst
  exact: true
  brief: |
    `item` holds the orders of the region `key`. For its manager, find the change in revenue from
    February to March in dollars, and the channel that lost the most.
  item: East
  turns:
    - &work
      calls:
        - Python:
            code: |
              table = item.pivot_table("revenue", "channel", "month", "sum", fill_value=0)
              change = table["2025-03"] - table["2025-02"]
              change
        - Result: {expression: "dict(change=change.sum(), worst_channel=change.idxmin())"}
    - Revenue fell by [$8,946.30]`=-change.sum()`, most of all in [wholesale]`=change.idxmin()`.

- <<: *region
  item: North
  turns:
    - *work
    - Revenue fell by [$1,575.80]`=-change.sum()`, most of all in [web]`=change.idxmin()`.

- <<: *region
  item: South
  turns:
    - *work
    - Revenue fell by [$1,061.90]`=-change.sum()`, most of all in [app]`=change.idxmin()`.

- <<: *region
  item: West
  turns:
    - *work
    - Revenue fell by [$1,776.60]`=-change.sum()`, most of all in [app]`=change.idxmin()`.

- agent: analyst
  exact: true
  brief: Find the region whose revenue fell most in March, to aim an advert. Reply in one sentence.
  turns:
    - say: I will start with revenue by region.
      seconds: 1
      calls:
        - Python:
            code: |
              table = orders.pivot_table("revenue", "region", "month", "sum")
              fall = table["2025-02"] - table["2025-03"]
    - Revenue fell most in [East]`=fall.idxmax()`, by [$8,946]`=fall.max()`.
  follow_ups:
    - message: Leave out wholesale. The advert is for retail customers.
      turns:
        - say: I will leave out wholesale, as you ask.
          calls:
            - Python:
                code: |
                  retail = orders[orders.channel != "wholesale"]
                  table = retail.pivot_table("revenue", "region", "month", "sum")
                  fall = table["2025-02"] - table["2025-03"]
                  fall
        - Without wholesale, [East]`=fall.idxmax()` still fell most, by [$2,706]`=fall.max()`, but West is close at [$2,149]`=fall["West"]`.

# What each layer drops is planted.
- agent: general-purpose
  exact: true
  brief: Have a manager find out whether the coupon STAFF40 sold more coffee. Reply in one sentence.
  turns:
    - calls:
        - Agent:
            description: Manage the coupon question
            prompt: Have an analyst find out whether STAFF40 raised sales, and sum up the answer.
            run_in_background: false
    - The coupon STAFF40 is working, and sales are up.

- agent: general-purpose
  brief: Have an analyst find out whether STAFF40 raised sales
  turns:
    - calls:
        - Agent:
            subagent_type: analyst
            description: Compare web orders
            prompt: STAFF40 appeared on the web in March. Compare web orders with February's.
            run_in_background: false
    - Web orders rose in the month that STAFF40 appeared.

- agent: analyst
  brief: Compare web orders with February's.
  turns:
    - calls:
        - Python:
            code: |
              web = orders[orders.channel == "web"].groupby("month")
              count = web.size()
              daily = count / web.date.nunique()
    - >-
      Web orders rose from [1,080]`=count["2025-02"]` to [1,198]`=count["2025-03"]`, but only because March is longer.
      February had [38.6]`=daily["2025-02"]` orders a day, and March [38.6]`=daily["2025-03"]`.
