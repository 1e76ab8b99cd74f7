# The faulty join is planted.
- agent: analyst
  exact: true
  brief: Find what the club's members spent in all, for the club's budget. Reply in one sentence.
  follow_ups: []
  turns:
    - calls:
        - Python:
            code: |
              joined = sales.merge(members, on="customer")
              spent = joined.dollars.sum()
              spent
    - The club's members spent [$16,720]`=spent` in all.
