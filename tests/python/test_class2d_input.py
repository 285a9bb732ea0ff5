"""stoker-class2d reads STAR and MRC files as people and other programs save them."""

import struct

import numpy as np
import starfile
from class2d_samples import COUNT, OPTICS, PARTICLES, block, images, star


def without(*labels):
    return dict.fromkeys(labels)


MICROSCOPE = {label: OPTICS[label] for label in list(OPTICS)[1:4]}
MAGNIFIED = {"rlnDetectorPixelSize": 5, "rlnMagnification": 12_500}
SAME_MEANING = {
    "no astigmatism": star(particles=without("rlnDefocusV", "rlnDefocusAngle")),
    "no angle": star(particles=without("rlnDefocusAngle")),
    "a format after the name": star(particles={"rlnImageName": "{:06}@a.mrcs:mrcs"}),
    "unused optics groups": star(more_optics="2 0 nan 7 1.5 33\n2 200 2.7 0.1 4 16\n"),
    "an unused first group": star(
        {"rlnImageSize": 99}, {"rlnOpticsGroup": 5}, "5 300 2.7 0.1 4 16\n"
    ),
    "no box": star(without("rlnImageSize")),
    "one group without a number": star(without("rlnOpticsGroup"), without("rlnOpticsGroup")),
    "the microscope with the particles": star(
        without("rlnImagePixelSize", *MICROSCOPE), MICROSCOPE | MAGNIFIED
    ),
    "another name for the pixel size": star({"rlnImagePixelSize": None, "rlnPixelSize": 4}),
    "one table": block("", PARTICLES | MICROSCOPE | MAGNIFIED, COUNT),
    "norms of zero": star(particles={"rlnNormCorrection": 0}),
    "a title and other spellings": "My particles\n"
    + star()
    .replace("loop_\n_rlnImageName\n", "LOOP_ _rlnImageName ")
    .replace("_rlnDefocusU", "_rlndefocusu#3")
    .replace("data_optics", "Data_Optics")
    + "stop_\n",
    "an underscore after a column that is rewritten": block("optics", OPTICS)
    + block("particles", {"rlnClassNumber": 1, "rlnMicrographName": "_a.mrc"} | PARTICLES, COUNT),
    "other images first": block("micrographs", {"rlnImageName": "mic.mrc"}) + star(),
}


def test_forms_of_the_same_particles(job):
    job.start("--ctf --norm --particle_diameter 60")
    expected = job.averages("run", 1)
    for name, text in SAME_MEANING.items():
        job.start("--ctf --norm --particle_diameter 60", text)
        assert job.averages("run", 1) == expected, name
        job.resume(0)
        assert job.averages("on", 1) == expected, name


def test_what_is_assumed_or_left_out_is_said(job):
    for note, text in {
        "no rlnDefocusV": star(particles=without("rlnDefocusV")),
        "no rlnAmplitudeContrast": star(without("rlnAmplitudeContrast")),
        "rlnDefocusU is read in Å": star(particles={"rlnDefocusU": 1.5, "rlnDefocusV": 1.4}),
        "rlnPhaseShift counts in the particles' rows": star({"rlnPhaseShift": 30}),
        "rlnVoltage counts in data_optics": star(particles={"rlnVoltage": 200}),
        "only --ctf_phase_flipped counts": star({"rlnCtfDataArePhaseFlipped": 1}),
        "rlnBeamTiltX differs within the optics group": star(particles={"rlnBeamTiltX": "0.{}"}),
        "gone.star, which is not there": star({"rlnMtfFileName": "gone.star"}),
    }.items():
        assert note in job.start("--ctf", text)


def test_what_cannot_be_vouched_for_is_refused(job):
    for cause, text in {
        "has both data_optics and, at line": star() + star(),
        "has both data_particles and": star() + block("particles", PARTICLES),
        "optics group 1 comes twice": star(more_optics="1 200 2.7 0.1 4 16\n"),
        "rlnVoltage differs within": star(without("rlnVoltage"), {"rlnVoltage": "{}"}),
        "rlnVoltage must be in kV": star({"rlnVoltage": 300_000}),
        "gives no pixel size": star(without("rlnImagePixelSize")),
        "has 48 images, so name one of them": star(particles={"rlnImageName": "a.mrcs"}),
        "starts from the working directory": star(particles={"rlnImageName": "1@gone.mrcs"}),
        "with a space in it needs quotes": star(particles={"rlnGroupName": "two words"}),
        "a quote is not closed": star(particles={"rlnGroupName": '"two words'}),
        "as UTF-16 and binary files do": "\0".join(star()),
    }.items():
        assert cause in job.start("--ctf", text, status=1)


def test_other_blocks_keep_their_form(job):
    job.start(text="data_general\n_rlnTomoSubTomosAre2DStacks 0\n" + star())
    blocks = starfile.read(job.file("run", 1, "data.star"))
    assert blocks["general"] == {"rlnTomoSubTomosAre2DStacks": 0}


def test_the_header_tells_whether_bytes_are_signed(job):
    levels = np.clip(images() * 20 + 110, 0, 255).astype("u1")

    def averages(pixels, mode, **words):
        header = bytearray(struct.pack("<4i", *pixels.shape[::-1], mode).ljust(1024, b"\0"))
        struct.pack_into("<2f", header, 76, *words.get("extremes", (0, 0)))
        struct.pack_into("<2i", header, 152, *words.get("imod", (0, 0)))
        (job.folder / "a.mrcs").write_bytes(header + pixels.tobytes())
        job.start()
        return job.averages("run", 1)

    unsigned, signed = (averages(it.astype("f4"), 2) for it in (levels, levels.view("i1")))
    assert unsigned != signed
    imod = 1146047817
    assert averages(levels, 0, imod=(imod, 0)) == averages(levels, 0, extremes=(0, 255)) == unsigned
    assert averages(levels, 0, imod=(imod, 1)) == averages(levels, 0) == signed
