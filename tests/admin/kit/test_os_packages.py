"""The OS packages in a kit, from archives in local folders. The long tests install some from Debian's own."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palmgate.model.errors import PalmgateError
from palmgate_admin.kit.debian_index import compare_versions
from palmgate_admin.kit.debian_mirror import Mirrors, PartialMirror
from palmgate_admin.progress import quiet
from tests.support.apt_archive import AptArchive
from tests.support.debian_root import need


class Archives:
    def __init__(self, folder):
        self.pi, self.debian, self.security = (AptArchive(folder / n) for n in ("pi", "debian", "debian-security"))
        self.mirrors, self.kit = Mirrors(self.debian.address, f"{self.pi.address}/"), folder / "kit"

    def publish(self):
        for archive, suite in (
            (self.pi, ""),
            (self.debian, ""),
            (self.debian, "-updates"),
            (self.security, "-security"),
        ):
            archive.publish(f"trixie{suite}", "arm64")

    def carried(self, *names):
        PartialMirror(self.kit, self.mirrors, "trixie", "arm64").fill(names, quiet)
        debs = sorted(path.name.removesuffix("_all.deb") for path in self.kit.rglob("*.deb"))
        assert sorted((self.kit / "PACKAGES").read_text().split()) == sorted(deb.split("_")[0] for deb in debs)
        return debs


@pytest.fixture
def archives(tmp_path):
    return Archives(tmp_path)


def test_it_carries_the_newest_of_all_that_is_needed_and_no_more(archives):
    pi, debian = archives.pi, archives.debian
    pi.add("camera", Depends="python3:any (>= 3.11~),\n gone | libav (>> 1:5), blas", Recommends="qt")
    pi.add("libav", "8:5.1+rpt1", Pre_Depends="libc (>= 2) | other-libc, camera")
    debian.add("libav", "7:6.0", Depends="qt")
    debian.add("rare-blas", Provides="blas", Priority="extra")
    debian.add("usual-blas", Provides="blas (= 3), lapack", Priority="optional")
    for name, version in (("python3", "3.11"), ("qt", "1"), ("libc", "2.36-9"), ("other-libc", "1")):
        debian.add(name, version)
    archives.security.add("libc", "2.36-9+deb12u1")
    archives.publish()
    assert archives.carried("camera") == [
        *("camera_1", "libav_5.1+rpt1", "libc_2.36-9+deb12u1", "python3_3.11", "usual-blas_1")
    ]
    for archive, suite in map(str.split, (archives.kit / "SUITES").read_text().splitlines()):
        signed = f"dists/{suite}/InRelease"
        original = archives.kit.with_name(archive.replace("raspberrypi", "pi")) / signed
        assert (archives.kit / archive / signed).read_bytes() == original.read_bytes()


def test_it_carries_what_an_older_image_must_upgrade_in_step(archives):
    debian = archives.debian
    debian.add("libfortran", "12.2", Source="gcc (12.2)", Depends="gcc-base (= 12.2)")
    for name, needs in (("gcc-base", ""), ("gcc", "gcc-base (= 12.2), binutils"), ("gcc-doc", "gcc-base (= 12.2)")):
        debian.add(name, "12.2", Source="gcc", Depends=needs)
    for name, needs in (("build-essential", "gcc, make"), ("binutils", ""), ("make", "")):
        debian.add(name, Depends=needs)
    archives.publish()
    assert archives.carried("libfortran") == ["binutils_1", "gcc-base_12.2", "gcc_12.2", "libfortran_12.2"]


@pytest.mark.parametrize(
    ("fields", "spoilt", "cause"),
    [
        ({"Depends": "libc (>= 3)"}, None, r"No archive has libc \(>= 3\), which camera needs"),
        ({"Filename": "../../outside.deb"}, None, "leads out of it"),
        ({}, "pool/main/camera_1_all.deb", "camera_1_all.deb does not match"),
        ({}, "dists/trixie/main/binary-arm64/Packages.gz", "Packages.gz does not match"),
        ({}, "dists/trixie/InRelease", "no usable list of trixie's arm64 packages"),
    ],
)
def test_a_faulty_archive_is_refused_with_its_cause(archives, fields, spoilt, cause):
    archives.pi.add("camera", **fields)
    archives.debian.add("libc", "2")
    archives.publish()
    if spoilt:
        (archives.pi.folder / spoilt).write_text("<html>Sign in to this network</html>")
    with pytest.raises(PalmgateError, match=cause):
        archives.carried("camera")


def test_a_download_that_fails_for_a_moment_is_tried_again(archives, monkeypatch):
    archives.pi.add("camera")
    archives.publish()
    package = archives.pi.folder / "pool/main/camera_1_all.deb"
    away = package.rename(package.with_suffix(".away"))
    monkeypatch.setattr("time.sleep", lambda _: away.rename(package))
    assert archives.carried("camera") == ["camera_1"]


def test_an_archive_that_cannot_be_reached_is_named(archives):
    with pytest.raises(PalmgateError, match=r"Could not download file:.*/pi/dists/trixie/InRelease.*--no-os-packages"):
        archives.carried("camera")


PART = st.text("019az~+.", max_size=4)
VERSIONS = st.builds(
    "{}{}{}{}".format,
    st.sampled_from(["", "0:", "2:"]),
    st.sampled_from("01"),
    PART,
    st.just("") | PART.map("-1{}".format),
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VERSIONS, VERSIONS)
def test_versions_are_ordered_as_dpkg_orders_them(first, second):
    need("dpkg")
    order = ["eq", "gt", "lt"][compare_versions(first, second)]
    assert subprocess.run(["dpkg", "--compare-versions", first, order, second]).returncode == 0
