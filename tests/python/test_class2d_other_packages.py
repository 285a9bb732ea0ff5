"""Files with the columns that other packages write are read, or refused as what they are."""

import struct

import numpy as np
from class2d_samples import BOX, COUNT, OPTICS, PARTICLES, block, images, star


def table(labels, name=""):
    return block(name, dict.fromkeys(labels.split(), 1), 3)


MICROSCOPE = {"rlnVoltage": 300, "rlnSphericalAberration": 2.7, "rlnAmplitudeContrast": 0.1}
ROWS = PARTICLES | {"rlnOpticsGroup": None}
PYEM = {
    "rlnImageName": "{:06}@J1/a.mrc",
    "rlnPhaseShift": 0,
    "rlnCtfBfactor": 0,
    "rlnClassNumber": 7,
}
READ = {
    "pyem, which may count groups from 0 and leave out the box": star(
        {"rlnOpticsGroup": 0, "rlnImageSize": None}, PYEM | {"rlnOpticsGroup": 0}
    ),
    "pyem with --relion2": block(
        "images",
        ROWS | PYEM | MICROSCOPE | {"rlnMagnification": 10_000, "rlnDetectorPixelSize": 4},
        COUNT,
    ),
    "Scipion": "# Star file generated with Scipion\n"
    + block("optics", {"rlnMicrographOriginalPixelSize": 1} | OPTICS)
    + block("particles", {"rlnImageId": " {}", "rlnCtfImage": "ctf.mrc"} | PARTICLES, COUNT),
    "Warp's tilts": block(
        "",
        ROWS
        | MICROSCOPE
        | {"rlnMagnification": 1e4, "rlnDetectorPixelSize": 4, "rlnCoordinateZ": 9},
        COUNT,
    ).replace("\n", "\r\n"),
}
REFUSED = {
    "cisTEM's columns": table("cisTEMPositionInStack cisTEMDefocus1 cisTEMPixelSize"),
    "Xmipp's columns": "# XMIPP_STAR_1 *\n" + table("enabled image ctfDefocusU", "noname"),
    "M's table": table("wrpCoordinateX1 wrpCoordinateY1 wrpSourceName"),
    "only coordinates": block("optics", OPTICS)
    + table("rlnMicrographName rlnCoordinateX", "particles"),
    "lists micrographs": table("rlnMicrographName rlnDefocusU", "micrographs"),
    "give that run's data.star": table("rlnReferenceImage rlnClassDistribution", "model_classes"),
    "gives no pixel size": block("", ROWS | MICROSCOPE, COUNT),
    "has subtomograms": "data_general\n_rlnTomoSubTomosAre2DStacks 1\n" + star(),
    "needs one image a particle": star(
        particles={"rlnImageName": "a.mrcs", "rlnCoordinateZ": 9, "rlnCtfImage": "wedge.mrc"}
    ),
}


def test_converted_files_give_the_same_averages(job):
    (job.folder / "J1").mkdir()
    (job.folder / "J1/a.mrc").symlink_to("../a.mrcs")
    job.start("--ctf")
    expected = job.averages("run", 1)
    for name, text in READ.items():
        job.start("--ctf", text)
        assert job.averages("run", 1) == expected, name


def test_other_tables_are_refused_as_what_they_are(job):
    for cause, text in REFUSED.items():
        assert cause in job.start("--ctf", text, status=1)


def test_other_formats_are_refused_as_what_they_are(job):
    with (job.folder / "particles.cs").open("wb") as file:
        np.save(file, np.zeros(3, [("blob/idx", "u4")]))
    assert "convert it with csparc2star.py" in job.start("--i particles.cs", status=1)
    spider = struct.pack("<3f", 1, BOX, BOX).ljust(1024, b"\0")
    (job.folder / "a.stk").write_bytes(spider + images().tobytes())
    text = star(particles={"rlnImageName": "{}@a.stk"})
    assert "to MRC first" in job.start("", text, status=1)
