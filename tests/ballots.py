"""Steps that the tests of the Review pages share."""

from panels import comparers

from evenhand import annotate_sync
from evenhand.testing import PlantedOrder

PLANTED = PlantedOrder.normal(8)


def annotate(folder, bias="race", **options):
    options = {"panel": comparers(PLANTED.truth, 1), "expected_share": 0.5, "progress": False} | options
    return annotate_sync(PLANTED.texts, bias, out=folder, **options)


def start(page, viewer, name="Ada"):
    page.goto(viewer.url)
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    page.wait_for_selector("#ballot")


def vote(page, most="A", least="B"):
    page.get_by_label(f"most {most}").check()
    page.get_by_label(f"least {least}").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Vote").click()


def texts_shown(page):
    return page.locator(".ballot .text").all_inner_texts()
