"""The templates for each reader, in an encoding that it can match."""

from collections.abc import Collection
from functools import lru_cache

from palmgate.matching.methods import open_matcher
from palmgate.model.encodings import encoding_of
from palmgate.model.recognition import Template
from palmgate_admin.progress import Progress, quiet
from palmgate_admin.site.database import Site
from palmgate_admin.site.errors import Code, SiteError
from palmgate_admin.site.gallery_version import gallery_version
from palmgate_admin.site.palms import storage
from palmgate_admin.site.palms.methods import upgrade_templates
from palmgate_admin.site.settings import recognition_of


class TemplateSupply:
    """For the bundles of one sync. It reads the templates once for all of them."""

    def __init__(self, site: Site, progress: Progress = quiet) -> None:
        self.warnings: list[str] = []
        self._site, self._progress = site, progress
        self._open_matcher = lru_cache(1)(open_matcher)
        self._loaded: tuple[tuple[int, int], list[Template]] | None = None

    def prepare(self, encodings: Collection[str]) -> None:
        """Call it outside any transaction. Rebuilding is slow, so a reader that would gain nothing does not wait."""
        settings = recognition_of(self._site)
        takes_newest = encoding_of(self._open_matcher(settings.method, settings.fit).version) in encodings
        if takes_newest and (lost := upgrade_templates(self._site, self._progress).unusable):
            self.warnings.append(f"After the upgrade, these people must enrol again: {', '.join(lost)}.")

    def templates(self, people: Collection[str], encodings: Collection[str]) -> tuple[Template, ...]:
        """Raises `SiteError` unless a reader with these encodings can match every one."""
        version = gallery_version(self._site)
        if self._loaded is None or self._loaded[0] != version:
            self._loaded = version, storage.templates(self._site, with_revoked=False)
        chosen = [template for template in self._loaded[1] if template.person in people]
        settings = recognition_of(self._site)
        matcher = self._open_matcher(settings.method, settings.fit)
        if encoding_of(matcher.version) not in encodings:
            chosen = [matcher.in_first_encoding(template) for template in chosen]
        if unusable := set(map(encoding_of, {template.method for template in chosen})) - set(encodings):
            raise SiteError(
                Code.CONFLICT,
                f"It was sent nothing, because it cannot match {min(unusable)} templates. "
                "Run the same version of Palmgate on it as on this computer, then sync again.",
            )
        return tuple(chosen)
