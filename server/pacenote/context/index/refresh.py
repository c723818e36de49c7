"""One job: brings the server's index, and on a whole scan the stored one, up to date with the files."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from pacenote.context.index.builder import build_segment
from pacenote.context.index.digest import Digest
from pacenote.context.index.files import File, Found, find_files
from pacenote.context.index.messages import Addition, IndexJob, IndexUpdate, Placement
from pacenote.context.index.packing import Parts
from pacenote.context.index.segment import LEAST_SIZE, Segment
from pacenote.context.index.store import Store, new_name
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.listing import Listing

# Bytes of text. The first segment is quick to make, the largest bounds the memory, and small ones are merged.
FIRST_SEGMENT, LARGEST_SEGMENT, SMALL_SEGMENT = 1_000_000, 8_000_000, 250_000
UNSTORED = "-unstored"  # ends the name of a segment that should have been stored
TURN_SECONDS, PATIENCE_SECONDS = 0.5, 120  # with another editor that is indexing the same project
MOST_WITHOUT_WORKER = 20_000  # files; a thread cannot be stopped, so it would hold up an exit
LiveFiles = dict[Segment, list[str]]  # what each stored segment holds that is as it is on disk


class Refresh:
    def __init__(self, job: IndexJob, exclusions: Exclusions, send: Callable[[IndexUpdate], None]) -> None:
        self._job = job
        self._send = send
        self._listing = Listing(job.root, job.privacy, exclusions)
        self._known = dict(job.known)
        self._store = Store(job.root, job.sizes)

    @cached_property
    def _found(self) -> Found:
        return find_files(self._listing, self._job.buffers, self._job.only)

    def run(self) -> None:
        current = self._found.current.values()
        self._report_gone()
        if self._job.only is not None:
            recent = [file for file in current if not self._is_known(file)]
        else:
            self._update_store() if self._job.privacy.store_index else self._do_without_store()
            recent = [file for file in current if file.buffer is not None and not self._is_settled(file)]
        for digests in self._batches(recent):
            self._offer_unstored(new_name(), digests, build_segment(digests))
        self._send(IndexUpdate(notice=self._found.notice, is_last=True))

    def run_without_parsing(self) -> None:
        """Does what is quick and cannot crash, so that it needs no worker. Its last update says if that was all."""
        is_tidy = True
        if self._job.only is None:
            stored = self._store.segments() if self._job.privacy.store_index else []
            if not 0 < sum(len(segment.versions) for segment in stored) <= MOST_WITHOUT_WORKER:
                return
            live = self._offer_stored()
            is_tidy = all(live.values()) and not any(map(self._holds_unlisted, live))
            self._store.erase_from_other_builds(self._found.saved.keys())
            self._store.touch()
        self._report_gone()
        if is_tidy and all(map(self._is_known, self._found.current.values())):
            self._send(IndexUpdate(notice=self._found.notice, is_last=True))

    def _report_gone(self) -> None:
        if gone := [name for name in self._known if name not in self._found.current]:
            self._send(IndexUpdate(gone=gone))

    def _update_store(self) -> None:
        """If there is much to read and another editor is at it, this one takes its segments as they come."""
        missing, deadline = self._missing(self._offer_stored()), time.monotonic() + PATIENCE_SECONDS
        while True:
            waits = sum(file.size for file in missing) > SMALL_SEGMENT and time.monotonic() < deadline
            with self._store.turn(TURN_SECONDS * waits) as is_alone:
                missing = missing and self._missing(self._offer_stored())
                if is_alone is False and waits:
                    continue
                for digests in self._batches(missing):
                    if not self._add(parts := build_segment(digests)):
                        self._offer_unstored(new_name() + UNSTORED, digests, parts)
                    parts.clear()
                for name in self._rewrite() if is_alone else ():  # Windows deletes no file that is still mapped
                    self._store.delete(name)
                break
        self._store.erase_from_other_builds(self._found.saved.keys())
        self._store.touch()
        if missing:
            self._store.prune()

    def _do_without_store(self) -> None:
        self._store.erase()
        for digests in self._batches(self._missing({})):
            self._offer_unstored(new_name() + UNSTORED, digests, build_segment(digests))

    def _offer_stored(self) -> LiveFiles:
        live = self._live_files()
        for segment, files in live.items():
            self._offer(segment, files)
        return live

    def _live_files(self) -> LiveFiles:
        """A file that several segments hold counts in the newest."""
        live, wanted = {}, {name: file.version for name, file in self._found.saved.items()}
        for segment in reversed(self._store.segments()):
            live[segment] = [name for name, version in segment.versions.items() if wanted.get(name) == version]
            for name in live[segment]:
                del wanted[name]
        return dict(reversed(live.items()))

    def _missing(self, live: LiveFiles) -> list[File]:
        stored = {name for files in live.values() for name in files}
        return [file for name, file in self._found.saved.items() if name not in stored and not self._is_settled(file)]

    def _is_known(self, file: File) -> bool:
        return file.name in self._known and self._known[file.name].version == file.version

    def _is_settled(self, file: File) -> bool:
        """Whether it cannot be stored, and the server has it in a segment that is too large to make again."""
        home = self._known[file.name].segment if self._is_known(file) else ""
        return self._job.sizes.get(home, 0) > SMALL_SEGMENT and (file.buffer is not None or home.endswith(UNSTORED))

    def _batches(self, files: Iterable[File]) -> Iterator[list[Digest]]:
        """Reads the files, and yields the digests for one segment after another."""
        pending, size, limit = defaultdict[str, list[Digest]](list), 0, FIRST_SEGMENT
        for file in files:
            if (digest := self._read(file)) is None:
                if self._known.pop(file.name, None):
                    self._send(IndexUpdate(gone=[file.name]))
                continue
            pending[digest.source.family].append(digest)
            if (size := size + max(len(digest.source.text), LEAST_SIZE)) > limit:
                yield from _emptied(pending)
                size, limit = 0, LARGEST_SEGMENT
        yield from _emptied(pending)

    def _read(self, file: File) -> Digest | None:
        if self._job.fatal is not None:
            if self._job.fatal.get(file.name) == file.version:
                return None
            self._send(IndexUpdate(reading={file.name: file.version}))
        return file.digest()

    def _add(self, parts: Parts) -> bool:
        """Stores and offers a segment, and returns whether it could."""
        try:
            segment = self._store.add(parts)
        except FileNotFoundError:  # another process has cleared up
            return False
        except OSError as error:
            cause = f"{self._store.home} cannot be written ({error.strerror})"
            self._send(IndexUpdate(notice=f"{cause}, so the index is kept in memory, and made anew at each start."))
            return False
        self._offer(segment, segment.versions)
        return True

    def _offer(self, segment: Segment, files: Iterable[str]) -> None:
        self._place(segment.name, None, {name: segment.versions[name] for name in files})

    def _offer_unstored(self, name: str, digests: Sequence[Digest], parts: Parts) -> None:
        self._place(name, b"".join(parts), {digest.source.name: digest.version for digest in digests})

    def _place(self, segment: str, content: bytes | None, versions: dict[str, str]) -> None:
        """Tells the server of those files that are as the user sees them, unless it has them there already."""
        current, known = self._found.current, self._known
        seen = {name: Placement(own, segment) for name, own in versions.items() if name in current}
        new = {name: at for name, at in seen.items() if at.version == current[name].version and at != known.get(name)}
        if new:
            known |= new
            self._send(IndexUpdate([Addition(segment, content or self._store.file_of(segment), list(new))]))

    def _rewrite(self) -> list[str]:
        """Rewrites segments to keep them few, mostly live, and free of unlisted files. Returns those to delete."""
        live = self._live_files()
        tainted = {segment for segment in live if self._holds_unlisted(segment)}
        spent = [segment.name for segment in live if segment in tainted or not live[segment]]
        for group in _to_rewrite({segment: files for segment, files in live.items() if files}, tainted):
            if self._add(build_segment([digest for each in group for digest in each.digests(live[each])])):
                spent += [segment.name for segment in group]
        return spent

    def _holds_unlisted(self, segment: Segment) -> bool:
        """Whether it has an excluded file or a deleted one, which may have been moved to where it is excluded."""
        return not segment.versions.keys() <= self._found.saved.keys()


def _emptied(pending: dict[str, list[Digest]]) -> Iterator[list[Digest]]:
    """Empties each batch once it has been used, or it would stay in memory beside the next."""
    while pending:
        yield (digests := pending.popitem()[1])
        digests.clear()


def _to_rewrite(live: LiveFiles, tainted: set[Segment]) -> Iterator[list[Segment]]:
    """Yields the groups that should each become one segment.

    Only segments of like size are merged, so a file is rewritten about log(n) times, and there are about log(n).
    """
    sizes, groups = {segment: segment.size(files) for segment, files in live.items()}, list[list[Segment]]()
    for segment in sorted(live, key=lambda segment: (segment.family, sizes[segment])):
        last = groups[-1] if groups and groups[-1][0].family == segment.family else []
        total = sum(sizes[each] for each in last)
        if last and sizes[segment] <= min(max(2 * total, SMALL_SEGMENT), LARGEST_SEGMENT - total):
            last.append(segment)
        else:
            groups.append([segment])
    for first, *others in groups:
        if others or first in tainted or 2 * sizes[first] < first.size():
            yield [first, *others]
