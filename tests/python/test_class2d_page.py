"""The page that a run of stoker-class2d leaves, in Chromium."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import starfile
from class2d_samples import BOX, COUNT
from conftest import ROOT
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select


class Page:
    def __init__(self, browser, path, build):
        self.browser, self.build = browser, build
        browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def numbers(self, state=""):
        return [int(it.get_property("value")) for it in self.all(f".class input{state}")]

    def card(self, number):
        return self.one(f".class:has([value='{number}'])")

    def iterations(self):
        dots = self.all("#changed circle title")
        return [it.get_property("textContent") for it in dots]

    def run_command(self):
        """In a shell, and in another folder than the run's."""
        path = os.pathsep.join([str(self.build / "bin"), os.environ["PATH"]])
        command = ["bash", "-c", self.one("#command").get_property("value")]
        subprocess.run(command, cwd=self.build, env=os.environ | {"PATH": path}, check=True)


@pytest.fixture
def load(browser, build, tmp_path):
    yield lambda root: Page(browser, tmp_path / f"{root}_classes.html", build)
    # An error in the script is logged, and so is any attempt to load another file.
    assert browser.get_log("browser") == []


def particles(job, iteration):
    return starfile.read(job.file("run", iteration, "data.star"))["particles"]


def test_it_shows_what_the_files_say(job, load, run):
    job.start("--K 5 --iter 3 --no_regroup")
    words = "select run_it003_optimiser.star --classes 1-5 --json --o all.star"
    classes = json.loads(run("bin/stoker-class2d", *words.split()).stdout)["classes"]
    averages = np.frombuffer(job.averages("run", 3), "f4", offset=1024).reshape(5, -1)
    page = load("run")
    for it, average in zip(classes, averages, strict=True):
        card = page.card(it["number"])
        resolution = it["resolution_angstrom"]
        assert f"\n{it['particles']} particles" in card.text
        assert (f"\n{resolution:.1f} Å" if resolution else "unresolved") in card.text
        assert -1e-6 < it["score"] - float(card.text.split("score ")[1]) < 0.01
        greys = page.browser.execute_script(
            """const [image, box] = arguments;
            const canvas = new OffscreenCanvas(box, box).getContext("2d");
            canvas.drawImage(image, 0, 0);
            return [...canvas.getImageData(0, 0, box, box).data];""",
            card.find_element(By.TAG_NAME, "img"),
            BOX,
        )[::4]
        if average.any():
            assert np.corrcoef(greys, average)[0, 1] > 0.99
    for order, key in {
        "particles": lambda it: -it["particles"],
        "score": lambda it: -it["score"],
        "number": lambda it: it["number"],
    }.items():
        Select(page.one("#order")).select_by_visible_text(order)
        assert page.numbers() == [it["number"] for it in sorted(classes, key=key)]
    page.one("#good").click()
    assert page.numbers(":checked") == [it["number"] for it in classes if it["score"] >= 0.5]
    changed = (particles(job, 3).rlnClassNumber != particles(job, 2).rlnClassNumber).mean()
    assert page.iterations()[2:] == [f"Iteration 3: {changed + 1e-9:.1%}"]


def test_clicks_and_keys_give_the_command(job, load):
    job.start("--K 5 --iter 2")
    page = load("run")
    assert not page.one("#copy").is_enabled()
    page.one("#all").click()
    assert f"5 of 5 classes, {COUNT} particles" in page.one("#kept").text
    assert "--classes 1-5 " in page.one("#command").get_property("value")
    page.one("#none").click()
    first, second, third = page.numbers()[:3]
    for number in (third, third, first):
        page.card(number).find_element(By.TAG_NAME, "img").click()
    webdriver.ActionChains(page.browser).send_keys(Keys.RIGHT, Keys.SPACE).perform()
    assert page.numbers(":checked") == [first, second]
    page.one("#copy").click()
    assert page.one("#copy").text == "Copied"
    page.run_command()
    rows = particles(job, 2)
    expected = rows.rlnImageName[rows.rlnClassNumber.isin([first, second])]
    found = starfile.read(job.folder / "run_selected.star")["particles"]
    assert list(found.rlnImageName) == list(expected)


@pytest.mark.parametrize(
    "root", ["a b/</script><h1>it's $(exit) `exit`; é!&amp;", "tab\t\\", os.fsdecode(b"caf\xe9")]
)
def test_a_name_stays_text(job, load, run, root):
    run("bin/stoker-class2d", "--i", "a.star", "--o", root, "--K", 2, "--iter", 1, "--maxsig", 5)
    page = load(root)
    shown = os.fsencode(root).decode(errors="replace")
    assert [it.get_property("textContent") for it in page.all("h1")] == [f"2D classes of {shown}"]
    page.one("#all").click()
    page.run_command()
    assert (job.folder / f"{root}_selected.star").exists()


def test_a_continued_run_has_the_whole_history(job, load):
    job.start("--iter 4")
    whole = load("run").iterations()
    assert len(whole) == 4
    job.resume(2)
    assert load("on").iterations() == whole


def test_a_run_that_was_saved_without_a_history(job, load):
    shutil.copytree(ROOT / "tests/python/stored/class2d-1", job.folder, dirs_exist_ok=True)
    job.resume(1)
    assert "without its history" in load("on").one("#charts").text
    job.resume(1, "--iter 2")
    assert [it.split(":")[0] for it in load("on").iterations()] == ["Iteration 2"]


def test_a_new_run_removes_the_page_of_the_last(job):
    job.start()
    assert (job.folder / "run_classes.html").exists()
    (job.folder / "RELION_JOB_ABORT_NOW").touch()
    job.start("--pipeline_control ./", status=1)
    assert not (job.folder / "run_classes.html").exists()
