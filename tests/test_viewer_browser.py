"""The live page's controls in headless Chromium, checked against batch runs of the same rats."""

import re

import browsers
import live_page as live
import pytest
from browsers import NAME, play_until, press, settle
from live_page import enter, go_to, wait_for_trial
from pages import FILE, MODEL_FILE
from playwright.sync_api import expect

import habitsim as hs

pytestmark = [pytest.mark.slow, pytest.mark.browser]

address = browsers.address
browser = browsers.browser
folder = browsers.folder
new_tab = browsers.new_tab


def card(page, title):
    return page.get_by_label(title, exact=True)


def rows_of(source, rat, **settings):
    steps = hs.run(source, rats=3 if source == "devaluation" else 1, jobs=1, **settings).steps
    return steps[steps["rat"] == rat]


def assert_shows(page, steps, trial):
    """The page is at this trial, and has the choices, outcomes, values and probabilities of these rows."""
    wait_for_trial(page, trial)
    rows, panel = steps[steps["trial"] == trial], card(page, "This trial")
    assert len(rows)
    for number, (_, row) in enumerate(rows.iterrows()):
        action, outcome = row["action"], row["next_state"].replace("_", " ")
        if row["state"] == "pavlovian":
            expect(panel).to_contain_text(outcome)
            continue
        value = f"{round(row[f'value_{action}'], 2) + 0:+.2f}".replace("-", "−")
        chosen = panel.locator("tr", has_text="✓").nth(number).locator("td")
        expect(chosen).to_contain_text([f"{action} ✓", value, f"{row['p_action']:.0%}"])
        expect(panel).to_contain_text(f"{action}, which led to {outcome}")


def assert_fits(page, on_one_screen=True):
    """At each size, no panel overlaps another, none has its contents cut off, and no text is under 10 pixels."""
    script = """(tall) => {
        const all = (selector) => [...document.querySelectorAll(selector)];
        const parts = all(".sidebar, header, .dashboard section");
        const boxes = parts.map((part) => part.getBoundingClientRect());
        const meet = (a, b) =>
            a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
        const overlapping = parts.filter((_, i) => boxes.some((other, j) => i !== j && meet(boxes[i], other)));
        const cut = all("html, .main, .body, .sections, .question, .phases span, td small")
            .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
                || each.matches(tall) && each.scrollHeight > each.clientHeight + 1);
        const size = (each) => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.().a ?? 1);
        const tiny = all(".habitsim :is(text, small, td, span)").filter((each) => size(each) < 10);
        return [...overlapping, ...cut, ...tiny].map((each) => each.className + ": " + each.textContent.slice(0, 40));
    }"""
    for width, height in ((1024, 768), (1920, 1080), (1366, 768)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(script, "html, .body, .sections" + ", .main" * (on_one_screen and width > 1024)) == []


@pytest.mark.parametrize(
    ("source", "rat", "phase_end", "change"),
    [
        ("devaluation", 18, 60, {"beta": 1}),
        ("pit", 1, 600, {"link_sd": 1}),
        ("mine.py:Mine", 1, 400, {"payoff": 0.1}),
    ],
)
def test_the_controls_show_the_rat_of_a_batch(new_tab, address, folder, monkeypatch, source, rat, phase_end, change):
    monkeypatch.chdir(folder)
    steps, changed = rows_of(source, rat), rows_of(source, rat, **change)
    page = new_tab(address)
    if source != "devaluation":
        enter(page, "scenario", source)
    expect(page.locator("h1")).to_have_text(f"Rat {rat}")

    for trial in (1, 2):
        press(page, "Step")
        assert_shows(page, steps, trial)

    play_until(page, 5)
    press(page, "Pause")
    settle(page)
    assert_shows(page, steps, paused := int(page.locator(".dashboard").get_attribute("data-trial")))
    assert 5 <= paused < phase_end

    press(page, "End of phase")
    assert_shows(page, steps, phase_end)
    press(page, "Back")
    assert_shows(page, steps, phase_end - 1)

    # Ask about the next trial's cues. The answer is what the rat then does, and asking has changed nothing.
    go_to(page, phase_end)
    coming = steps[steps["trial"] == phase_end + 1].iloc[0]
    cue, action = {"devaluation": ("chamber", "eat"), "pit": ("lever 1", "press")}.get(source, ("light", "press"))
    card(page, "What if").get_by_role("checkbox", name=cue).check()
    answer = card(page, "What if").locator("tr", has_text="your question")
    expect(answer).to_contain_text(cue)
    expect(answer).to_contain_text(f"{action} {coming[f'p_choose_{action}']:.0%}")
    press(page, "Step")
    assert_shows(page, steps, phase_end + 1)

    press(page, "End")
    assert_shows(page, steps, last := steps["trial"].max())
    expect(page.locator(".status")).to_contain_text(f"of {last} · finished")
    go_to(page, 9)
    press(page, "Step")
    assert_shows(page, steps, 10)

    ((name, value),) = change.items()
    if source == "mine.py:Mine":
        page.get_by_text("Scenario parameters").click()
    assert (
        not changed.filter(regex="^(p_action|value|expectation)")
        .head(10)
        .equals(steps.filter(regex="^(p_action|value|expectation)").head(10))
    )
    enter(page, name, value)
    expect(page.locator("label.changed")).to_have_count(1)
    assert_shows(page, changed, 10)

    press(page, "Reset")
    wait_for_trial(page, 0)
    press(page, "Step")
    assert_shows(page, changed, 1)


def test_the_context_rats_panels_fit_and_agree_with_its_mind(new_tab, address):
    page = new_tab(address)
    assert_fits(page)
    cohort = hs.Cohort("devaluation", numbers=[18], stride="trial")
    for _ in range(62):
        cohort.step()
    go_to(page, 62)
    weights = sorted(cohort.rats[0].particle_filter.weights(), reverse=True)
    assert len(weights) > 1
    shown = card(page, "Hypotheses about its past").locator("td:first-child")
    expect(shown).to_have_text([f"{weight:.1%}" for weight in weights])

    page.locator(".phases span", has_text="lever test").click()
    wait_for_trial(page, 91)
    while cohort.trial < 91:
        cohort.step()
    rat, layout = cohort.rats[0], cohort.protocol.blueprint.layout
    first, second = (rat.world_model.predictions(cause)[1] for cause in rat.particle_filter.distinct()[0, :2])
    eat = layout.moves_named("eat")[0]
    beliefs = card(page, "What it believes of each cause").locator("tr", has_text="eat leads to")
    expect(beliefs.locator("td")).to_contain_text(
        [f"fed ({first[eat, layout.state('fed')]:.0%})", f"ill ({second[eat, layout.state('ill')]:.0%})"]
    )
    path = card(page, "The task, and the path taken").locator("g.taken text")
    assert sorted(path.all_text_contents()) == ["lever", "nothing", "press"]
    assert_fits(page)

    # The lever's cues alone decide which cause a pellet calls up.
    answer = card(page, "What if").locator("tr", has_text="your question")
    expect(answer).to_contain_text("cause 2")
    card(page, "What if").get_by_role("checkbox", name="lever").check()
    expect(answer).to_contain_text("cause 1")
    expect(answer.locator("b").last).to_contain_text("eat")
    card(page, "What if").get_by_role("spinbutton").fill("2")
    page.keyboard.press("Enter")
    enter(page, "start", "lever")
    expect(answer).to_contain_text("at lever; lever (2 of 3)")


def test_the_network_rats_panels_fit_and_agree_with_its_mind(new_tab, address):
    page = new_tab(address)
    enter(page, "scenario", "pit")
    expect(card(page, "Its network")).to_be_visible()
    press(page, "End")
    cohort = hs.Cohort("pit", numbers=[1], stride="experiment")
    cohort.step()
    steps = cohort.tables.steps
    wait_for_trial(page, cohort.trial)
    weights = {(link.parent, link.child): link for link in cohort.rats[0].mind.weights()}
    link = weights["cause_sound_2", "food_2"]
    expect(card(page, "Its network").locator("tr", has_text="sound 2")).to_contain_text(
        f"{link.mean:+.1f} ±{link.sd:.1f}"
    )
    predicted = card(page, "What it now predicts").locator("tr", has_text="food 2").locator("td")
    expect(predicted).to_contain_text([f"{steps[f'p_food_2_if_{act}'].iloc[-1]:.0%}" for act in ("press", "wait")])
    for condition in ("baseline", "same", "different", "general"):
        row = steps[steps["trial_type"] == f"{condition}_2"].iloc[0]
        expect(card(page, "What if").locator("tr", has_text=f"{condition} 2").locator("td")).to_contain_text(
            [f"{row['drive_specific']:.2f} + {row['drive_general']:.2f}", f"press {row['p_choose_press']:.0%}"]
        )
    assert_fits(page, on_one_screen=False)


def test_tabs_are_independent_and_a_bad_value_leaves_the_page_working(new_tab, address):
    first, second = new_tab(address), new_tab(address)
    enter(second, "training", "moderate")
    expect(second.locator("h1")).to_have_text("Rat 17")
    go_to(second, 30)
    steps = rows_of("devaluation", 18)
    faults = [
        ("alpha", "-1", "alpha must be from 0"),
        ("particles", "many", "particles must be a number, not 'many'"),
        ("rat", "0", "rat must be from 1"),
        ("trial", "soon", "The trial must be a number"),
        ("trial", "500", "The trial must be from 0 to 92"),
        ("model", "network", "The network model cannot run devaluation"),
    ]
    for trial, (name, value, message) in enumerate(faults, start=1):
        before = first.locator(f'[name="{name}"]').input_value()
        enter(first, name, value)
        expect(first.locator(f'label:has([name="{name}"]) + [role="alert"]')).to_contain_text(message)
        press(first, "Step")
        assert_shows(first, steps, trial)
        expect(first.get_by_role("alert")).to_have_count(0)
        expect(first.locator(f'[name="{name}"]')).to_have_value(str(trial) if name == "trial" else before)
    assert_shows(second, rows_of("devaluation", 17), 30)
    expect(second.get_by_role("alert")).to_have_count(0)


def test_a_users_names_stay_text_and_their_theory_brings_its_panel(new_tab, address):
    page = new_tab(address)
    enter(page, "scenario", "mine.py:Mine")
    enter(page, "model", "mine.py:Thoughtful")
    press(page, "End")
    expect(card(page, NAME).first).to_contain_text(f"{NAME} has done 405")
    for place in (".about", ".status", ".phases", ".story", ".options", ".graph", ".beliefs", ".answers", ".question"):
        expect(page.locator(place)).to_contain_text(NAME)
    expect(page.locator(".habitsim img")).to_have_count(0)


def test_a_rat_of_a_saved_batch_opens_and_downloads(new_tab, folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = hs.run("mine.py", rats=2, seed=3, alpha=0.001, out="saved")
    with live.serving("saved", "--rat", 4, "--trial", 7, folder=folder) as address:
        page = new_tab(address)
        press(page, "Run the file")
        expect(page.locator(".notice")).to_have_text(re.compile("Rat 4 of saved.* matches all 405 of its saved steps"))
        assert_shows(page, result.steps.query("rat == 4"), 7)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        header, *lines = (folder / "saved" / "steps.csv").read_text().splitlines()
        assert download.value.path().read_text().splitlines() == [header, *(x for x in lines if x.startswith("4,"))]
        assert "'=plain" in download.value.path().read_text()
        enter(page, "rat", 1)
        expect(page.locator(".notice")).to_contain_text("Rat 1 of saved")
        page.close()


def test_the_keyboard_reaches_everything_and_shows_where_it_is(new_tab, address):
    page, reached = new_tab(address), {}
    focused = """() => { const each = document.activeElement, style = getComputedStyle(each);
        return [each.name || each.ariaLabel || each.textContent.trim() || each.type, style.outlineStyle,
                document.querySelector('.help').textContent]; }"""
    while "checkbox" not in reached and len(reached) < 60:
        page.keyboard.press("Tab")
        name, outline, reached[name] = page.evaluate(focused)
        assert outline == "solid", name
    assert {"Reset", "Play", "trial", "seed", "Scenario parameters", "Phases", "start", "checkbox"} <= reached.keys()
    assert reached["alpha"].startswith("Concentration: how readily a new cause is opened")
    page.keyboard.press("Space")
    expect(card(page, "What if").locator("tr", has_text="your question")).to_contain_text("chamber")
    page.get_by_role("slider").focus()
    for key, trial in [
        ("ArrowRight", 1),
        ("PageDown", 60),
        ("End", 92),
        ("ArrowLeft", 91),
        ("PageUp", 90),
        ("Home", 0),
    ]:
        page.keyboard.press(key)
        wait_for_trial(page, trial)


def test_typing_and_reset_hold_during_play(new_tab, address):
    page = new_tab(f"{address}&scenario=devaluation&set:moderate_trials=5000")
    enter(page, "pace", 100)
    play_until(page, 3)
    page.locator('[name="trial"]').focus()
    page.keyboard.press("ControlOrMeta+a")
    page.wait_for_timeout(200)
    page.keyboard.type("3000", delay=120)
    expect(page.locator('[name="trial"]')).to_have_value("3000")
    assert int(page.locator(".dashboard").get_attribute("data-trial")) < 3000
    page.keyboard.press("Enter")
    page.wait_for_function("document.querySelector('.dashboard').dataset.trial >= 3000")
    for _ in range(6):
        press(page, "Reset")
        settle(page)
        page.wait_for_timeout(100)
        assert page.locator(".dashboard").get_attribute("data-trial") == "0"
        play_until(page, 3)


def test_the_page_follows_an_edit_and_names_a_mistake(new_tab, address, folder):
    (file := folder / "edited.py").write_text(FILE)
    page = new_tab(f"{address}&scenario=edited.py:Mine&trial=5")
    expect(page.get_by_role("alert")).to_contain_text(f"needs to run {file.resolve()}")
    press(page, "Run the file")
    expect(page.locator(".status")).to_contain_text("Trial 5 of 12")
    file.write_text(FILE.replace("def phases(self):", "def phases(self)"))
    expect(page.get_by_role("alert")).to_contain_text("edited.py, line 8")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("edited.py, line 8")
    file.write_text(FILE.replace("repeat=12", "repeat=345"))
    expect(page.locator(".status")).to_contain_text("Trial 5 of 345")


def test_correcting_a_refused_value_updates_the_page(new_tab, address):
    page = new_tab(address)
    sent_frames = []
    page.on("websocket", lambda websocket: websocket.on("framesent", lambda frame: sent_frames.append(str(frame))))
    page.reload()
    for name, invalid, valid, expected_query in [
        ("trial", "500", "50", "trial=50"),
        ("alpha", "0,01", "0.01", "alpha@context=0.01"),
        ("model", "network", "model-free", "model=model-free"),
    ]:
        enter(page, name, invalid)
        expect(page.get_by_role("alert")).to_be_visible()
        enter(page, name, valid)
        expect(page).to_have_url(re.compile(expected_query))
        settle(page)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(f'[name="{name}"]')).to_have_value(valid)

    enter(page, "seed", "none")
    expect(page.get_by_role("alert")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator('[name="seed"]')).to_have_value("0")

    # The browser sends requests only. A state update from it would overwrite the server's reply.
    assert any("model-free" in frame for frame in sent_frames)
    assert [frame for frame in sent_frames if re.search(r'"state":\{"(view|sections)"', frame)] == []


@pytest.mark.parametrize(
    ("field", "source", "class_name", "invalid_source", "message"),
    [
        ("model", MODEL_FILE, "Cautious", MODEL_FILE.replace("0.5", "1 / 0"), "ZeroDivisionError"),
        ("scenario", FILE, "Mine", FILE + "class (", "invalid syntax"),
    ],
    ids=["model with a run-time error", "scenario with a syntax error"],
)
def test_a_refused_file_runs_once_it_is_fixed(
    new_tab, address, folder, field, source, class_name, invalid_source, message
):
    path = folder / f"fixed_{field}.py"
    path.write_text(invalid_source)
    page = new_tab(address)
    enter(page, field, page.locator(f'[name="{field}"] option[value^="{path.name}"]').get_attribute("value"))
    expect(page.get_by_role("alert")).to_contain_text(message)
    path.write_text(source)
    expect(page.locator(f'[name="{field}"]')).to_have_value(f"{path.name}:{class_name}")
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Step")
    wait_for_trial(page, 1)


def test_browsing_a_list_runs_no_file_and_a_choice_can_be_undone(new_tab, address, folder):
    path = folder / "zebra.py"
    marker = folder / "zebra.py.ran"
    classes = FILE.replace("Mine", "Zebra") + MODEL_FILE.replace("Cautious", "Zealous")
    path.write_text(classes + "open(__file__ + '.ran', 'w').close()")
    query = "scenario=devaluation&rat=3&alpha@context=0.01&beside=rat&beside:rat=5&trial=7"
    page = new_tab(f"{address}&{query}")
    original_text = page.locator(".main").inner_text()
    for name in ("scenario", "model", "beside:model", "beside"):
        field = page.locator(f'[name="{name}"]')
        original_value = field.input_value()
        for keys in (["ArrowDown", "Escape"], ["z", "Tab", "Tab"], ["End", "Shift+Tab"]):
            field.focus()
            for key in keys:
                page.keyboard.press(key)
            expect(field).to_have_value(original_value)

    # Closing an open list fires the same event as this, with or without a choice.
    scenario_list = page.locator('[name="scenario"]')
    scenario_list.select_option("zebra.py:Zebra")
    expect(page.get_by_role("button", name="Run the file")).to_be_visible()
    scenario_list.press("Escape")
    settle(page)
    assert not marker.exists()
    assert page.locator(".main").inner_text() == original_text

    scenario_list.press("End")
    scenario_list.press("Enter")
    expect(page.locator(".status").first).to_contain_text("Trial 0 of 12")
    assert marker.exists()
    page.go_back()
    expect(page.locator(".main")).to_have_text(original_text, use_inner_text=True)
    expect(page.locator('[name="alpha"]')).to_have_value("0.01")
    assert page.url.endswith(query)
    page.go_forward()
    expect(scenario_list).to_have_value("zebra.py:Zebra")
