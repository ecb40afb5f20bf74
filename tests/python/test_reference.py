from dev import reference


def test_the_reference_is_up_to_date():
    stale = f"docs/rules.md is stale. Run: {reference.COMMAND}"
    assert reference.PAGE.read_text() == reference.render(), stale


def test_the_reference_has_every_rule_and_no_private_attribute():
    page = reference.render()

    assert page.count("\n## pt_") == (reference.PROJECT / "rules/defs.bzl").read_text().count(
        "\npt_"
    )
    assert "| `max_bytes` | required |" in page
    assert '| `runtime` | `"lite"` |' in page
    assert "| `_" not in page
