"""The restyling study, with scripted generators and with an endpoint."""

import pytest

import factloom
from factloom.benchmarks.restyle import benchmark
from factloom.benchmarks.restyle.passages import BLANK, PASSAGES
from factloom.model.generators.generator import Reply, TextGenerator


class Scripted(TextGenerator):
    name = identity = "scripted"

    def __init__(self, *script):
        self.script = list(script)

    def cost(self, _requests):
        return "nothing"

    def replies(self, requests):
        for place in range(len(requests)):
            line = self.script.pop(0)
            yield {place: line if isinstance(line, Reply) else Reply(line)}


def run_scripted(monkeypatch, tmp_path, **generators):
    monkeypatch.setattr(benchmark, "open_generator", lambda name, _: generators[name])
    roles = {role: role for role in generators}
    comparison = factloom.bench("restyle", preset="smoke", roles=roles, out=tmp_path / "out")
    assert not any(generator.script for generator in generators.values())
    return {name: arm.means for name, arm in comparison.arms.items()}


def test_every_passage_has_one_blank_and_not_its_answer():
    assert all(text.count(BLANK) == 1 and answer not in text for answer, text in PASSAGES.items())


def test_a_spoiled_rewrite_is_retried_and_the_default_judge_is_f1(monkeypatch, tmp_path):
    writer = Scripted(
        "No blank.", "____ is CANBERRA.", Reply("In ____ a", cut=True), r"A town called \_\_\_\_\_."
    )
    reader = Scripted("Canberra", "Canberra city", "canberra.", "Perth")
    means = run_scripted(monkeypatch, tmp_path, writer=writer, reader=reader)
    assert means["original"]["score"] == 100
    assert means["story"]["score"] == pytest.approx(100 / 3)
    assert "A town called ____." in (tmp_path / "out/report.html").read_text()


def test_a_verdict_that_cannot_be_read_is_counted_and_not_scored(monkeypatch, tmp_path):
    judge = Scripted("1", "7", "Maybe", "**0.25**", "10/10", "0.5", "", "1 or 0")
    generators = {"writer": Scripted("A ____."), "reader": Scripted(*"abcd"), "judge": judge}
    assert run_scripted(monkeypatch, tmp_path, **generators) == {
        "original": {"score": 75, "unread_verdicts": 0, "lost_passages": 0},
        "story": {"score": 25, "unread_verdicts": 1, "lost_passages": 0},
    }


def test_a_passage_with_no_usable_rewrite_is_counted_in_both_versions(monkeypatch, tmp_path):
    means = run_scripted(monkeypatch, tmp_path, writer=Scripted(*"abcd"), reader=Scripted())
    assert (
        means["original"]
        == means["story"]
        == {"score": None, "lost_passages": 1, "unread_verdicts": 0}
    )


def test_a_stopped_study_asks_only_for_the_replies_that_it_lacks(monkeypatch, tmp_path):
    reader = Scripted("Canberra", "Perth", Reply(failure="Busy."), "Perth")
    with pytest.raises(factloom.TrainingError, match="Busy"):
        run_scripted(monkeypatch, tmp_path, writer=Scripted("A ____."), reader=reader)
    means = run_scripted(monkeypatch, tmp_path, writer=Scripted(), reader=Scripted("Canberra"))
    assert (means["original"]["score"], means["story"]["score"]) == (100, 0)


def test_the_smoke_preset_runs_a_local_model(cli, tmp_path):
    arms = cli("bench", "restyle", "--preset", "smoke", "--out", "out", "--json").json["arms"]
    assert list(arms) == ["original", "story"]
    assert "Writer: out/tiny-model" in (tmp_path / "out/comparison.md").read_text()


def test_an_endpoint_is_asked_with_a_key_that_is_never_stored(mock, monkeypatch, tmp_path):
    monkeypatch.setenv("FACTLOOM_API_KEY", "sesame-123")
    mock.answer, out = lambda _: "No blank.", tmp_path / "out"
    factloom.bench("restyle", preset="smoke", model=mock.name, out=out)
    assert [each["Authorization"] for each in mock.headers] == ["Bearer sesame-123"] * 4
    assert not any(b"sesame" in file.read_bytes() for file in out.iterdir())
