"""What each lesson's prose says has happened, as code to run after the lesson and its solution."""

FACTS = {
    "01": """
assert audit.report.ok and "3.1" in [f.text for f in audit.report.figures]
assert audit.report.questions and not any(claim.cautions for claim in audit.report.claims)
assert audit.report.verify().ok and len(audit.take("by_channel")) == 3
assert job.report.ok and len(job.report.claims) == 2
""",
    "02": """
assert alone.report.ok and lead.report.ok and [c.report.ok for c in lead.children] == [True] * 3
assert ["500" in str(preview.request) for preview in previews.values()] == [False, True, True]
assert added > 0 and saved > 0
""",
    "03": """
assert terse.report.ok and full.report.ok and facts.report.ok
hints = [nbs.preview(text, "analyst", share={"orders": orders}).hints for text in briefs]
assert [bool(hint) for hint in hints] == [True, True, True, False]
""",
    "04": """
def cautioned(run):
    return [bool(claim.cautions) for claim in run.report.claims]

assert sorted(c.verdict for c in notes.report.claims) == ["contradicted"] * 3 + ["reproduced"]
assert bonus.report.ok and cautioned(bonus) == [True]
assert round(march.revenue[march.region.isin(["East", "West"])].sum()) == 39_230
assert falls.report.ok and not any(cautioned(falls))
assert [f.outcome for f in falls.replicate().replication.figures] == ["agreed"] + ["disputed"] * 2
again = totals.report.verify(share={"orders": refunded})
assert totals.report.ok and [c.verdict for c in again.claims] == ["reproduced", "stale"]
assert newsletter.report.ok and cautioned(newsletter) == [True, True, False, False]
assert [f.outcome for f in newsletter.replicate().replication.figures] == ["agreed", "disputed"] * 2
""",
    "05": """
assert audit.report.ok and "an age of -1" in system and "- table-auditor: Finds" in menu
assert readers.report.ok and "Blocked by a hook" in readers.report.actions.denied[0]
assert mean_age.report.ok and mean_age.children == []
""",
    "06": """
assert list(table.worst_channel) == ["wholesale", "web", "app", "app"]
assert abs(total_change(table) - (monthly["2025-03"] - monthly["2025-02"])) < 0.01
assert "limited" in {run.status for run in capped}
assert ranking.wait().ok and ranking.report.text.startswith("Without wholesale")
assert analyst.report.ok and not director.report.claims
assert analyst.usage.total_tokens < director.usage.total_tokens / 2
""",
    "07": """
assert research.report.ok and fix.report.ok and review.report.ok
assert "tests/test_pricing.py" in fix.reports[0].actions.denied[0]
assert "b/shop/pricing.py" in patch and touched == ["shop/coupons.py"]
assert "not is_staff" in (project / "shop" / "coupons.py").read_text()
""",
    "08": """
assert [report.ok for report in study.reports] == [True, True] and study.reports[0].plots
assert [f.verdict for f in confirmed.figures] == ["stale"] * 2 + ["reproduced"] + ["stale"] * 3
assert abs(confirmed.figures[3].value - confirmed.figures[4].value) < 0.01
assert carriers.report.ok and carriers.children[0].report.ok
""",
    "09": """
assert cleaning.report.ok and memo.is_file()
assert try_to_replay(signups).startswith("Replayed: I dropped 14")
assert try_to_replay(corrected).startswith("Refused")
assert "@mail.example" in export.read_text()
kept = {"signups": signups}
exec(code := cleaning.to_cell(), kept)
assert len(kept["tidy"]) == 600 and "print" not in code
import nbformat
for cell in nbformat.read(export, as_version=4).cells:
    if cell.cell_type == "code":
        exec(cell.source, kept)
""",
}
