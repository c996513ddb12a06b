"""One clip to block: which, how, to where, and whether that is already done."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from refpipe.core.errors import FootageError, RefpipeError, explained
from refpipe.footage.files import further_views, source_files
from refpipe.pipeline.jobs.lineage import results_in
from refpipe.pipeline.jobs.several import check_for_several
from refpipe.pipeline.jobs.signatures import signature
from refpipe.pipeline.remarks.gathered import was_edited
from refpipe.pipeline.remarks.gathered_views import views_of, with_views
from refpipe.pipeline.remarks.told import lines_in
from refpipe.results.files import digest
from refpipe.results.places import existing_versions, home_for, relocated, way_to
from refpipe.results.result import BONE_MAP, Result, load_result
from refpipe.results.source import Source
from refpipe.settings.corrections import KINDS
from refpipe.settings.model import Settings, split_rig
from refpipe.settings.sources import resolve, resolve_flags
from refpipe.settings.subjects import listed_rigs, stored_rigs

# The settings whose flags add to what the files give and the result has gathered. Any other flag overrules.
GATHERED = {*KINDS, "view", "view_offset"}
# What belongs to one run alone, so that --again does not repeat it.
NOT_AGAIN = {"export", "strict", "keep_edits", "follow_edits", "pose_assets", "fresh", "defer_shot"}


def _way_name(rig: int) -> str:
    return f"rig{rig + 1}" if rig else "rig"


@dataclass(frozen=True)
class FootageJob:
    clip: Path
    standing: Settings  # with only such corrections and views as settings files give
    flagged: Settings  # of which only the corrections and views count: those that are flags
    out: Path | None = None  # the result's own folder, if the user named it
    under: Path | None = None  # else the folder that it goes into, if that is not the clip's

    @cached_property
    def settings(self) -> Settings:
        """All that is asked for, short of what the result has gathered."""
        both = {name: (*getattr(self.standing, name), *getattr(self.flagged, name)) for name in KINDS}
        merged = self.standing.model_copy(update={name: tuple(dict.fromkeys(both[name])) for name in KINDS})
        return with_views(merged, views_of(self.standing) | views_of(self.flagged))

    @property
    def inputs(self) -> list[Path]:
        """Every file of the user's that the job reads."""
        return [*source_files(self.clip), *self.settings.files]

    def beside_clip(self) -> Path:
        return home_for(self.clip, self.clip.parent)

    def placed(self, source: Source, folder: Path) -> Source:
        """Add where the clip and the rig's files are, to the record of a result in this folder."""
        files = {_way_name(number): split_rig(rig)[0] for number, rig in enumerate(self.settings.rigs)}
        files["bone_map"] = self.settings.bone_map
        ways = {name: way_to(path, folder) for name, path in files.items() if path}
        return replace(source, path=way_to(self.clip, folder), ways=ways)

    def _belongs_to_a_namesake(self, folder: Path) -> bool:
        with suppress(RefpipeError, OSError):
            return not self.clip.samefile(load_result(folder).clip or self.clip)
        return False

    def home(self) -> Path:
        """Return the result's folder. Clips of one name, from several folders, each get their own."""
        if self.out or not self.under:
            return self.out or self.beside_clip()
        folders = self.clip.parent.parts[1:]
        homes = (
            home_for(self.clip, self.under.joinpath(*folders[start:]))
            for start in range(len(folders), -1, -1)
        )
        return next((h for h in homes if not self._belongs_to_a_namesake(h)), self.beside_clip())

    @cached_property
    def content(self) -> str:
        try:
            return digest(*source_files(self.clip))
        except OSError as error:
            raise FootageError(*explained(error, f"{self.clip} cannot be read").args) from error

    def signature(self) -> str:
        """Return a name for all that goes into the result."""
        return signature(self.content, self.settings)

    def attempt(self) -> str:
        """Return a name for a try at this job, which the animator's editing of its corrections changes."""
        said = [
            line for folder in existing_versions(self.home()) if folder.is_dir() for line in lines_in(folder)
        ]
        return signature(self.content + "".join(said), self.settings)

    def standing_signature(self, views: tuple[Path, ...]) -> str:
        """Return the name of the job that `watch` need not do once this has: it, less its corrections."""
        named = further_views(self.clip)
        is_used = not self.standing.view and set(named) <= set(views)
        return signature(
            self.content, with_views(self.standing, dict.fromkeys(named)) if is_used else self.standing
        )

    def finished(self) -> Path | None:
        """Return the result that this very footage and these settings have made, if there is one."""
        results = results_in(existing_versions(self.home()))
        if not results or was_edited(results) or (self.settings.fresh and results[0].source.gathered):
            return None
        name = self.signature()
        done = (one for one in results if name in (one.source.job, one.source.standing_job))
        return next((result.folder for result in done), None)


def _settings_of(result: Result) -> dict[str, Any]:
    """Return the settings that --again repeats, with the rig's files where they are now."""
    names, ways = Settings.model_fields.keys() - NOT_AGAIN - GATHERED, result.source.ways
    stored = {name: result.settings[name] for name in names if result.settings.get(name) is not None}
    rigs = listed_rigs(stored["rig"])
    for number, (file, armature) in enumerate(map(split_rig, rigs)):
        if file:
            path = relocated(
                rigs[number].removesuffix(f":{armature}"), result.folder, ways.get(_way_name(number))
            )
            rigs[number] = f"{path}:{armature}" if armature else str(path)
    stored["rig"] = stored_rigs(rigs)
    if "bone_map" in stored:
        path = relocated(stored["bone_map"], result.folder, ways.get("bone_map"))
        stored["bone_map"] = path if path.exists() else result.folder / BONE_MAP
    return stored


@dataclass(frozen=True)
class Request:
    """A clip and flags, as they were given. A batch keeps these, since settings files can change."""

    clip: Path
    flags: dict[str, Any]
    # For one of many: the folder that it was found in. Then `out` holds results, and is not one.
    among: Path | None = None

    def job(self) -> FootageJob:
        # Corrections are read last: what `2/40` means depends on who is blocked, which --again may say.
        flags = self.flags
        asked = resolve(Settings, self.clip, {name: flags[name] for name in flags if name not in KINDS})
        earlier = _settings_of(load_result(asked.again)) if asked.again else {}
        if self.among and not asked.view and (views := further_views(self.clip)):
            flags = flags | {"view": views}
        # Alone, --view-offset is for the views of a settings file.
        adding = GATHERED if flags.get("view") else set(KINDS)
        others = {name: value for name, value in flags.items() if name not in adding}
        settings = resolve(Settings, self.clip, others, earlier, "The earlier result")
        added = {name: flags[name] for name in adding if flags.get(name) is not None}
        job = FootageJob(self.clip, settings, resolve_flags(Settings, added | {"subject": settings.subject}))
        check_for_several(job.settings)
        if settings.out is None:
            return job
        if self.among is None and self.flags.get("out") is not None:
            return replace(job, out=settings.out)
        return replace(job, under=settings.out / self.clip.parent.relative_to(self.among or self.clip.parent))
