- agent: analyst
  exact: true
  brief: Check the coupons.
  turns:
    - say: It does not say what to check them for. I will look for missing values.
      calls:
        - Python: {code: "missing = orders.coupon.isna().sum()\nmissing"}
    - The coupon column looks fine. It has [0]`=missing` missing values.

- agent: analyst
  exact: true
  brief: |
    Finance decides today whether to withdraw the coupon STAFF40, which may have leaked.
    Find how many orders used it.
    WELCOME10 is a planned promotion, so ignore it. The table has no duplicate rows.
    Use only the shared table.
    Reply in one sentence, with the count.
  turns:
    - calls:
        - Python: {code: "used = (orders.coupon == 'STAFF40').sum()\nused"}
    - STAFF40 was used on [616]`=used` orders.

- agent: Explore
  exact: true
  brief: |
    The retention model and the dashboard report different churn rates, and I must choose one rule.
    Find each definition of churn. Change nothing. Reply with one line for each, with its path and line.
  turns:
    - calls:
        - Grep: {pattern: churn, -i: true, output_mode: content}
    - calls:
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
    - |
      - `pipeline/labels.py:3`: the retention model uses 45 days without an order.
      - `sql/dashboard.sql:4`: the dashboard uses 60 days.
