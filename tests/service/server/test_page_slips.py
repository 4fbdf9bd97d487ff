"""The page, used hastily, on a slow line, on a phone and by keyboard."""

import json
import re
from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from differentia import diagnose, read_network
from differentia_store.network import Level, Network, Table, Variable
from tests.networks import DATA, exactly_one, needs_data, two_layer
from tests.service.diagnosis.test_triage import knowing, urgent
from tests.service.server.browsing import add, audit, chance_of, open_file, row_of, settle
from tests.service.server.browsing import browser as browser
from tests.service.server.browsing import visit as visit
from tests.service.server.test_security import files as files
from tests.service.test_general import RECORD

pytestmark = pytest.mark.slow


@pytest.fixture
def ddxplus(visit, store):
    store.add("ddxplus", read_network(DATA / "ddxplus/network"))
    page = visit()
    settle(page)
    return page


@pytest.fixture
def demo(visit):
    page = visit()
    settle(page)
    return page


def rows(page):
    return page.locator("#findings li[data-id]")


def search_box(page):
    return page.get_by_role("combobox", name="Add a finding")


def answer_no(page):
    before = rows(page).count()
    if (menu := page.locator("#question select")).count():
        menu.select_option(index=1)
    no = page.locator("#question").get_by_role("button", name="No", exact=True)
    (no if no.count() else page.locator("#question button").first).click()
    expect(rows(page)).to_have_count(before + 1)
    settle(page)


def click_twice(page, target):
    target.hover()
    box = target.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(250)
    settle(page)


def hold(page, path):
    """Keep the next requests to a path waiting, until the function that is returned lets them go."""
    held = []
    page.route(f"**/{path}", lambda route: held.append(route))
    return lambda: page.unroute(f"**/{path}")


@needs_data
def test_a_complaint_that_one_disease_has_is_followed_by_questions(ddxplus):
    add(ddxplus, "choking or suffocating")
    expect(ddxplus.locator("#question").get_by_role("button", name="Don")).to_be_visible()


@needs_data
def test_an_answer_that_the_network_rules_out_is_no_dead_end(ddxplus, tmp_path):
    open_file(ddxplus, tmp_path / "case.json", '{"present": ["f023"], "findings": {"f002": "shoulder(L)"}}')
    expect(ddxplus.locator("#differential")).to_contain_text("rules out these answers together: “Do you feel like")
    expect(row_of(ddxplus, "f002")).to_have_class(re.compile("blamed"))
    expect(ddxplus.locator("#question").get_by_role("button", name="Don")).to_be_visible()
    assert not re.search(r"f\d{3}|`", ddxplus.locator("main").inner_text())


@needs_data
@pytest.mark.parametrize("change", ["absent", "unknown", "remove"])
def test_follow_ups_go_with_their_gate_and_come_back_with_undo(ddxplus, tmp_path, change):
    open_file(ddxplus, tmp_path / "case.json", '{"present": ["f001", "f003"], "findings": {"f002": "belly"}}')
    expect(rows(ddxplus)).to_have_count(3)
    settle(ddxplus)
    if change == "remove":
        row_of(ddxplus, "f003").get_by_role("button").click()
    else:
        row_of(ddxplus, "f003").locator("select").select_option(change)
    expect(ddxplus.get_by_role("alert")).to_contain_text("removed: “Do you feel pain somewhere?”")
    expect(row_of(ddxplus, "f002")).to_have_count(0)
    expect(ddxplus.locator("#quality")).to_have_text("Exact inference")
    ddxplus.get_by_role("alert").get_by_role("button", name="Undo").click()
    expect(row_of(ddxplus, "f002").locator("select")).to_have_value("belly")


@needs_data
@pytest.mark.parametrize("words", ["shortness of breath", "headache"])
def test_words_that_fit_no_one_finding_lead_to_a_choice(ddxplus, words):
    search_box(ddxplus).fill(words)
    ddxplus.keyboard.press("Enter")
    expect(ddxplus.locator("#search-status")).to_contain_text("Choose one")
    expect(rows(ddxplus)).to_have_count(0)


@needs_data
def test_what_is_offered_is_what_is_added(ddxplus):
    search_box(ddxplus).fill("no travel")
    expect(ddxplus.get_by_role("option", name="traveled")).to_contain_text("For you to answer")
    ddxplus.keyboard.press("Enter")
    expect(row_of(ddxplus, "f139").locator("select")).to_be_focused()


@needs_data
def test_on_a_phone_the_question_stays_in_view_and_the_end_is_in_plain_words(ddxplus):
    ddxplus.set_viewport_size({"width": 390, "height": 720})
    add(ddxplus, "do you have a cough")
    while not ddxplus.get_by_text("The interview is complete").count():
        answer_no(ddxplus)
        expect(ddxplus.locator("#question > *").last).to_be_in_viewport(ratio=1)
    expect(ddxplus.locator("#question")).to_contain_text(re.compile("1 is the most urgent.*Most likely: \\w"))
    assert set(rows(ddxplus).first.locator("option").all_inner_texts()) == {"Not known", "No", "Yes"}
    audit(ddxplus, "phone-end")


def test_by_keyboard_tab_and_enter_answer_the_next_question(demo):
    demo.get_by_role("button", name="Yes", exact=True).press("Enter")
    for count in (2, 3):
        expect(rows(demo)).to_have_count(count - 1)
        settle(demo)
        demo.keyboard.press("Tab")
        demo.keyboard.press("Enter")
        expect(rows(demo)).to_have_count(count)


def test_a_double_click_gives_one_answer_and_removes_one_finding(demo):
    click_twice(demo, demo.get_by_role("button", name="No", exact=True))
    expect(rows(demo)).to_have_count(1)
    demo.get_by_role("button", name="New case").click()
    for text in ("fever", "headache", "nausea", "stiff neck"):
        add(demo, text)
    click_twice(demo, demo.get_by_role("button", name="Remove Nausea"))
    expect(rows(demo).locator(".name")).to_have_text(["Fever", "Headache", "Stiff neck"])


@pytest.mark.parametrize("words", ["denies vomiting", "fever absent", "fever 36.5"])
def test_a_denial_or_a_normal_number_is_drawn_as_absent(demo, words):
    add(demo, words)
    expect(rows(demo)).to_have_class("absent")


def test_quick_typing_on_a_slow_line_loses_nothing(demo):
    release = hold(demo, "search")
    for text in ("cough", "xyzzy", "fever"):
        search_box(demo).press_sequentially(text)
        demo.keyboard.press("Enter")
    release()
    expect(rows(demo).locator(".name")).to_have_text(["Cough", "Fever"])
    expect(demo.locator("#search-status")).to_contain_text("“xyzzy” was not added")


def test_a_match_for_earlier_words_cannot_be_chosen(demo):
    search_box(demo).fill("head")
    expect(demo.locator("#matches li").first).to_be_visible()
    release = hold(demo, "search")
    search_box(demo).fill("no head")
    expect(demo.locator("#matches li").first).to_have_count(0)
    release()
    demo.locator("#matches li").first.click()
    expect(row_of(demo, "headache")).to_have_class("absent")


def test_a_number_survives_a_second_search_and_a_bad_one_is_marked(demo):
    add(demo, "fever 39.5")
    search_box(demo).fill("fever")
    demo.get_by_role("option", name="Fever").first.click()
    expect(search_box(demo)).to_be_empty()
    expect(row_of(demo, "fever").locator("input")).to_have_value("39.5")
    row_of(demo, "fever").locator("input").fill("hot")
    expect(row_of(demo, "fever")).to_contain_text("Left out. This cannot be read. Give a number in")
    expect(demo.get_by_role("alert")).to_contain_text("leaves out “Fever”")


def test_the_disease_behind_the_urgency_is_listed_and_can_be_explained(demo):
    demo.get_by_label("Chance of a wrong answer").select_option("0.02")
    for text in ("fever", "headache", "stiff neck"):
        add(demo, text)
    answer = diagnose(None, ["fever", "headache", "stiff neck"], error_rate=0.02)
    demo.locator(f'#differential li[data-id="{answer.triage.diseases[0].id}"] button').click()
    expect(demo.locator(".why")).to_contain_text("Stiff neck: Yes")


def test_an_urgent_disease_below_the_first_ten_is_listed(visit, store):
    priors = {f"d{index}": 0.088 for index in range(11)} | {"infarct": 0.032}
    store.add("n", urgent(exactly_one(priors, {"pain": [0.5] * 12}, 0.1), *[4] * 11, 1))
    page = visit()
    add(page, "pain")
    expect(chance_of(page, "infarct")).to_have_text("3.2%")
    expect(page.locator("#triage")).to_contain_text("from how common they are")


def test_the_error_rate_belongs_to_its_case(demo, tmp_path):
    rate = demo.get_by_label("Chance of a wrong answer")
    rate.select_option("0.1")
    demo.get_by_role("button", name="New case").click()
    expect(rate).to_have_value("0")
    demo.get_by_role("button", name="Undo").click()
    expect(rate).to_have_value("0.1")
    open_file(demo, tmp_path / "case.json", '{"present": ["cough"]}')
    expect(rate).to_have_value("0")


def test_a_small_weight_is_shown(demo):
    for text in ("cough", "fever", "no vomiting"):
        add(demo, text)
    demo.get_by_role("button", name=re.compile("Pneumonia")).click()
    expect(demo.locator(".why > div", has_text="Speaks against it")).to_contain_text("Vomiting: No")


def test_a_file_with_other_spellings_gives_the_findings_own_rows(demo, tmp_path):
    text = '{"present": ["Headache", "pyrexia"], "Absent": ["vomiting"], "findings": {"cough": "no"}}'
    open_file(demo, tmp_path / "case.json", text)
    expect(demo.locator("#findings li.present .name")).to_have_text(["Headache", "Fever"])
    expect(demo.locator("#findings li.absent .name")).to_have_text(["Vomiting", "Cough"])
    expect(row_of(demo, "cough").locator("select")).to_have_value("absent")


def test_a_frozen_server_is_reported_and_its_late_answer_is_still_used(demo):
    release = hold(demo, "diagnose")
    demo.get_by_role("button", name="Yes", exact=True).click()
    expect(demo.get_by_role("alert").get_by_role("button", name="Try again")).to_be_visible()
    expect(demo.locator("#quality")).to_have_text("Out of date")
    release()
    expect(demo.locator("#quality")).to_have_text("Exact inference")
    expect(demo.get_by_role("alert")).to_be_empty()


def test_the_case_and_the_token_outlive_a_reload_and_going_back(visit, files):
    page = visit(token_hashes=files / "hashes")
    page.get_by_label("Token", exact=True).fill((files / "ward.token").read_text().strip())
    page.keyboard.press("Enter")
    add(page, "cough")
    page.reload()
    expect(row_of(page, "cough")).to_have_class("present")
    page.goto(page.url + "healthz")
    page.go_back()
    expect(row_of(page, "cough")).to_have_class("present")
    page.get_by_role("button", name="Undo").click()
    expect(rows(page)).to_have_count(0)


def test_the_token_dialog_can_be_reopened_and_never_takes_what_is_typed_elsewhere(visit, files, tmp_path):
    page = visit(token_hashes=files / "hashes")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    first_offer = page.get_by_role("alert").get_by_role("button", name="Sign in").element_handle()
    open_file(page, tmp_path / "case.json", '{"present": ["cough"]}')
    first_offer.wait_for_element_state("hidden")  # only the button that replaces it opens the file again
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Token", exact=True).fill((files / "ward.token").read_text().strip())
    page.keyboard.press("Enter")
    expect(row_of(page, "cough")).to_have_class("present")
    settle(page)

    page.evaluate("sessionStorage.setItem('token', 'revoked')")
    search_box(page).press_sequentially("fever", delay=80)
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    expect(search_box(page)).to_have_value("fever")


def test_a_change_of_network_is_a_choice_and_one_with_no_diseases_is_not_offered(visit, store):
    store.add("bare", Network([Variable("a")], [Table([], [0.5, 0.5])]))
    store.add("first", two_layer({"flu": 0.1}, {"fever": (0.1, {"flu": 0.8}), "ache": (0.1, {"flu": 0.5})}))
    store.add("second", two_layer({"cold": 0.2}, {"fever": (0.1, {"cold": 0.5})}))
    page = visit()
    menu = page.get_by_role("combobox", name="Network")
    expect(menu.get_by_role("option", name="bare (it has no diseases)")).to_be_disabled()
    add(page, "fever")
    add(page, "ache")
    menu.select_option("second")
    audit(page, "choice")
    page.keyboard.press("Escape")
    expect(menu).to_have_value("first")

    menu.select_option("second")
    page.get_by_role("button", name="Keep the findings").click()
    expect(row_of(page, "ache")).to_contain_text("The network has no one finding of this name.")
    expect(chance_of(page, "cold")).to_have_text(f"{diagnose('second', ['fever']).diseases[0].probability:.1%}")
    page.locator("#undo").click()
    expect(menu).to_have_value("first")
    expect(chance_of(page, "flu")).to_be_visible()


def test_a_note_keeps_its_corrections_and_shows_a_conflict_with_the_case(demo):
    add(demo, "no headache")
    demo.get_by_role("button", name="Read a note").click()
    note = demo.get_by_label("Note", exact=True)
    note.fill("Cough and fever. Headache.")
    expect(demo.locator("#mentions")).to_contain_text("The case already says “No”")
    demo.locator("#mentions").get_by_label("Fever").select_option("absent")
    note.fill("Today: Cough and fever. Headache. Nausea.")
    expect(demo.locator("#mentions li")).to_have_count(4)
    demo.get_by_role("button", name="Add to the case").click()
    expect(demo.locator("#findings li.absent .name")).to_have_text(["Headache", "Fever"])


def test_genes_sex_and_onset_have_fields_in_which_a_bad_entry_is_marked(visit, store):
    network = exactly_one({"a": 0.5, "b": 0.5}, {"fits": [0.8, 0.1]}, 0.01)
    onset = Variable("HP:0003674", ("early", "late"), "Onset", unit="years", bands=("[0, 5)", "[5, 120]"))
    store.add(
        "n",
        network.replace(
            variables=[*network.variables, onset, Variable("sex", ("female", "male"))],
            conditionals=[*network.conditionals, Table([0], [[0.9, 0.1], [0.5, 0.5]]), Table([], [0.5, 0.5])],
            diseases=[replace(network.diseases[0], genes=("FBN1",)), network.diseases[1]],
        ),
    )
    page = visit()
    page.get_by_label("Candidate genes").fill("FBN1, NOPE1")
    row_of(page, "HP:0003674").locator("input").fill("soon")
    row_of(page, "sex").locator("select").select_option("male")
    expect(page.locator("#genes-problem")).to_contain_text("NOPE1")
    expect(row_of(page, "HP:0003674")).to_contain_text("Give a number in years")
    expect(chance_of(page, "a")).to_have_text(">99.9%")
    page.get_by_role("button", name="New case").click()
    expect(page.get_by_label("Candidate genes")).to_be_empty()
    page.locator("#undo").click()
    expect(page.get_by_label("Candidate genes")).to_have_value("FBN1, NOPE1")


def test_a_group_is_ticked_labels_are_shown_and_a_red_flag_ends_with_its_advice(visit, store):
    links = {"sore": [0.8, 0.2], "cough": [0.9, 0.1], "sweats": [0.1, 0.6], "faint": [0.01, 0.2]}
    together = {"group": "Any of these?"}
    network = knowing(
        urgent(exactly_one({"cold": 0.9, "infarct": 0.1}, links, 0.01), 4, 1),
        sore={"required": True, "labels": ("Not at all", "It hurts")},
        cough=together,
        sweats=together,
        faint=together | {"urgency": 1},
    )
    store.add("n", network.replace(levels=[Level(1, "Emergency", "Call an ambulance.")]))
    page = visit()
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name="Not at all").click()
    page.get_by_role("group", name="Any of these?").get_by_label("faint").check()
    audit(page, "ticks-dark")
    page.locator("#question").get_by_role("button", name="Continue").click()
    expect(page.locator("#question")).to_contain_text(re.compile("Emergency.*Call an ambulance.*Most likely: infarct"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    saved = json.loads(download.value.path().read_text())
    assert (saved["present"], saved["absent"]) == (["faint"], ["sore", "cough", "sweats"])
    assert page.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(17, 25, 28)"
    expect(page.locator("footer")).to_contain_text("not a medical device")
    audit(page, "end-dark")


def test_several_complaints_in_the_search_box_are_read_as_a_note(demo):
    search_box(demo).fill("chest pain and cough")
    demo.keyboard.press("Enter")
    expect(demo.locator("#mentions li")).to_have_count(2)
    demo.locator("#note-confirm").click()
    expect(rows(demo)).to_have_count(2)


def test_a_follow_up_takes_back_the_denial_of_its_gate_and_ticks_outlive_it(visit, store):
    links = {"pain": [0.8, 0.2], "rigid": [0.1, 0.01], "sweats": [0.1, 0.6], "faint": [0.01, 0.2]}
    together = {"group": "Any of these?", "required": True}
    network = exactly_one({"a": 0.5, "b": 0.5}, links, 0.01)
    store.add("n", knowing(network, rigid={"asked_if": "pain"}, sweats=together, faint=together))
    page = visit()
    settle(page)
    add(page, "I have no pain")
    page.get_by_label("sweats").check()
    search_box(page).fill("rigid")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Replaced by the later answer: “pain”")
    expect(row_of(page, "rigid")).to_be_visible()
    expect(page.get_by_label("sweats")).to_be_checked()
    expect(page.locator("#question").get_by_role("button", name="Continue")).to_be_visible()


def test_the_general_network_takes_a_complaint_a_note_and_a_record(demo, tmp_path):
    demo.locator("#network").select_option("general")
    expect(demo.locator("main")).to_contain_text("no clinician has reviewed")
    settle(demo)
    add(demo, "I have a sore throat")
    expect(demo.locator("#question")).to_contain_text("How old are you?")
    demo.locator("#paste").click()
    demo.locator("#note").fill("9 year old boy. Temp 39. Tonsillar exudate, swollen neck glands. No cough.")
    demo.locator("#note-confirm").click()
    leader = demo.locator("#differential li[data-id]").first
    expect(leader).to_have_attribute("data-id", re.compile("strep_throat|acute_tonsillitis"))
    settle(demo)
    audit(demo, "general")
    open_file(demo, tmp_path / "old.json", RECORD.read_text())
    expect(demo.locator("main")).to_contain_text("Left out as not current")
    open_file(demo, tmp_path / "record.json", re.sub(r"2024-03-0\d", str(date.today()), RECORD.read_text()))
    expect(leader).to_have_attribute("data-id", "pneumonia")
