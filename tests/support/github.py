"""A stand-in for GitHub on loopback, over a real bare repository. A route that is not here fails the test."""

import base64
import json
import os
import re
import subprocess
import threading
import traceback
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support import openapi
from support.scripted import Handler, Plain

NAME, TOKEN, BOT = "shop/cart", "ghs_OnlyForTheStandIn", "github-actions[bot]"
PAGE, LONGEST_BODY, LARGEST_PATCH = 30, 65_536, 400
WORKFLOWS = ".github/workflows"  # a workflow's token may not release a commit that changes these
ROUTES = {}


def route(method, template):
    def register(function):
        ROUTES[method, template if template == "/user" else "/repos/{owner}/{repo}" + template] = function
        return function

    return register


def refusal(status, message, **headers):
    return Plain(status, {"message": message}, {name.replace("_", "-"): value for name, value in headers.items()})


class GitHub(ThreadingHTTPServer):
    def __init__(self, bare):
        super().__init__(("127.0.0.1", 0), GitHubHandler)
        self.url, self.bare, self.ids = f"http://127.0.0.1:{self.server_port}", bare, count(1000)
        self.login = BOT
        self.pulls, self.releases, self.runs, self.jobs, self.logs = [], [], [], defaultdict(list), {}
        self.comments, self.reviews, self.inline = defaultdict(list), defaultdict(list), defaultdict(list)
        self.requests, self.faults = [], []
        self.refusals = defaultdict(list)  # by method and the path's last part, to answer with first
        bare.mkdir()
        self.git("init", "--quiet", "--bare")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.faults, "\n".join(self.faults)

    @property
    def writes(self):
        return [f"{method} {path.removeprefix(f'/repos/{NAME}')}" for method, path in self.requests if method != "GET"]

    def git(self, *arguments, given=b""):
        env = os.environ | {"GIT_INDEX_FILE": str(self.bare / "scratch")}
        identity = ("-c", "user.name=GitHub", "-c", "user.email=github@example.com", "--literal-pathspecs")
        output = subprocess.check_output(["git", *identity, *arguments], cwd=self.bare, input=given, env=env)
        return output.decode(errors="replace").rstrip("\n")

    def made(self, **fields):
        return {"id": next(self.ids), "user": {"login": self.login}, **fields}

    def open_pull(self, head, base="main", title="A change", body=None, origin=NAME, **fields):
        number = len(self.pulls) + 1
        sides = {
            side: {"ref": ref, "sha": self.git("rev-parse", ref), "repo": {"id": len(name), "full_name": name}}
            for side, ref, name in (("head", head, origin), ("base", base, NAME))
        }
        long_ago = (datetime.now(UTC) - timedelta(days=100)).strftime("%Y-%m-%dT%H:%M:%SZ")
        times = {"created_at": long_ago, "closed_at": None, "merged_at": None}
        about = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "html_url": f"{self.url}/pull/{number}",
        }
        self.pulls.append(self.made(**about | sides | times | fields))
        return self.pulls[-1]

    @route("GET", "/user")
    def _user(self):
        return refusal(403, "Resource not accessible by integration") if self.login == BOT else {"login": self.login}

    @route("GET", "/pulls")
    def _pulls(self, state="open", head="", sort="created", direction="desc"):
        assert (sort, direction) == ("created", "desc")
        wanted = (pull for pull in self.pulls if state in ("all", pull["state"]))
        return sorted(
            (
                pull
                for pull in wanted
                if head in ("", f"{pull['head']['repo']['full_name'].split('/')[0]}:{pull['head']['ref']}")
            ),
            key=lambda pull: pull["created_at"],
            reverse=True,
        )

    @route("POST", "/pulls")
    def _new_pull(self, head, base, title, body, draft=False):
        if any(pull["head"]["ref"] == head and pull["state"] == "open" for pull in self.pulls):
            return refusal(422, "A pull request already exists")
        return self.open_pull(head, base, title, body, draft=draft)

    @route("GET", "/pulls/{pull_number}")
    def _pull(self, pull_number):
        if int(pull_number) > len(self.pulls):
            return refusal(404, "Not Found")
        pull = self.pulls[int(pull_number) - 1]
        pull["head"]["sha"] = self.git("rev-parse", pull["head"]["ref"])
        return pull

    @route("GET", "/pulls/{pull_number}/files")
    def _files(self, pull_number):
        """A binary or a big file has no patch."""
        pull, files = self._pull(pull_number), []
        span = f"{pull['base']['sha']}...{pull['head']['sha']}"
        fields = iter(self.git("diff", "-M", "-z", "--name-status", span).split("\0")[:-1])
        for status in fields:
            names = [next(fields) for _ in range(1 + status.startswith("R"))]
            _, start, patch = self.git("diff", "-M", span, "--", *names).partition("\n@@")
            is_shown = start and patch.count("\n") <= LARGEST_PATCH
            files.append({"filename": names[-1]} | ({"patch": f"@@{patch}"} if is_shown else {}))
        return files

    @route("POST", "/pulls/{pull_number}/reviews")
    def _new_review(self, pull_number, commit_id, body, event, comments=()):
        """One comment outside the diff, or across two hunks, fails them all."""
        assert event == "COMMENT", "no step may approve or block"
        patches = {file["filename"]: file.get("patch", "") for file in self._files(pull_number)}
        for comment in comments:
            side = r"^@@ -" if comment["side"] == "LEFT" else r"^@@ \S+ \+"
            hunks = re.findall(side + r"(\d+)(?:,(\d+))?", patches.get(comment["path"], ""), re.MULTILINE)
            ends = {comment["line"], comment.get("start_line", comment["line"])}
            if not any(ends <= set(range(int(top), int(top) + int(length or 1))) for top, length in hunks):
                self.faults.append(f"{comment} is outside the diff")
                return refusal(422, "Line could not be resolved")
        self.inline[int(pull_number)] += [self.made(**comment, reactions={"+1": 0, "-1": 0}) for comment in comments]
        self.reviews[int(pull_number)].append(self.made(body=body, state="COMMENTED", commit_id=commit_id))
        return self.reviews[int(pull_number)][-1]

    @route("GET", "/pulls/{pull_number}/reviews")
    def _reviews(self, pull_number):
        return self.reviews[int(pull_number)]

    @route("GET", "/pulls/{pull_number}/comments")
    def _inline(self, pull_number):
        return self.inline[int(pull_number)]

    @route("GET", "/issues/{issue_number}/comments")
    def _comments(self, issue_number):
        return self.comments[int(issue_number)]

    @route("POST", "/issues/{issue_number}/comments")
    def _new_comment(self, issue_number, body):
        self.comments[int(issue_number)].append(self.made(body=body))
        return self.comments[int(issue_number)][-1]

    @route("PATCH", "/issues/comments/{comment_id}")
    def _edit_comment(self, comment_id, body):
        (comment,) = (each for own in self.comments.values() for each in own if each["id"] == int(comment_id))
        assert comment["user"]["login"] == self.login, "that is someone else's comment"
        comment["body"] = body
        return comment

    @route("GET", "/releases")
    def _releases(self):
        return self.releases

    @route("POST", "/releases")
    def _new_release(self, draft=False, **fields):
        assert draft, "no step may publish a release"
        target = fields.get("target_commitish")
        if target in self.git("rev-list", "--all").split() and self.git("diff", "main", target, "--", WORKFLOWS):
            return refusal(404, "Not Found")
        self.releases.append({"id": next(self.ids), "draft": True, "html_url": f"{self.url}/release", **fields})
        return self.releases[-1]

    @route("PATCH", "/releases/{release_id}")
    def _edit_release(self, release_id, tag_name="untagged", **fields):
        (release,) = (each for each in self.releases if each["id"] == int(release_id))
        release.update(tag_name=tag_name, **fields)
        return release

    @route("POST", "/git/blobs")
    def _blob(self, content, encoding):
        assert encoding == "base64"
        return {"sha": self.git("hash-object", "-w", "--stdin", given=base64.b64decode(content))}

    @route("POST", "/git/trees")
    def _tree(self, base_tree, tree):
        self.git("read-tree", base_tree)
        rows = (f"{each['mode'] if each['sha'] else 0} {each['sha'] or '0' * 40}\t{each['path']}\0" for each in tree)
        self.git("update-index", "-z", "--index-info", given="".join(rows).encode())
        return {"sha": self.git("write-tree")}

    @route("POST", "/git/commits")
    def _new_commit(self, message, tree, parents):
        return {"sha": self.git("commit-tree", tree, "-m", message, *(f"-p{parent}" for parent in parents))}

    @route("GET", "/git/commits/{commit_sha}")
    def _commit(self, commit_sha):
        return {"tree": {"sha": self.git("rev-parse", f"{commit_sha}^{{tree}}")}}

    @route("GET", "/git/matching-refs/{ref}")
    def _refs(self, ref):
        rows = self.git("for-each-ref", "--format=%(refname) %(objectname)", f"refs/{ref}*").splitlines()
        return [{"ref": name, "object": {"sha": sha}} for name, sha in map(str.split, rows)]

    @route("POST", "/git/refs")
    def _new_ref(self, ref, sha):
        if any(each["ref"] == ref for each in self._refs(ref.removeprefix("refs/"))):
            return refusal(422, "Reference already exists")
        self.git("update-ref", ref, sha)
        return {"ref": ref}

    @route("GET", "/actions/runs")
    def _runs(self, branch, created):
        first, _, last = created.removeprefix(">=").partition("..")
        runs = [
            run for run in self.runs if run["head_branch"] == branch and first <= run["created_at"] <= (last or "9")
        ]
        return "workflow_runs", runs

    @route("GET", "/actions/runs/{run_id}/jobs")
    def _jobs(self, run_id, filter="latest"):
        return "jobs", self.jobs[int(run_id)]

    @route("GET", "/actions/jobs/{job_id}/logs")
    def _log(self, job_id):
        return Plain(302, "", {"Location": self.logs[int(job_id)]})


class GitHubHandler(Handler):
    def do_GET(self):
        try:
            reply = self.answer()
        except Exception:
            self.server.faults.append(f"{self.command} {self.path}\n{traceback.format_exc()}")
            reply = refusal(400, "The stand-in found fault with this")
        self.send_plain(reply)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def answer(self):
        address, length = urlsplit(self.path), int(self.headers.get("Content-Length") or 0)
        path, query = unquote(address.path), dict(parse_qsl(address.query))
        body = json.loads(self.rfile.read(length)) if length else None
        assert self.headers["User-Agent"] and self.headers["X-GitHub-Api-Version"]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        matches = ((key, re.fullmatch(openapi.pattern_of(key[1]), path)) for key in ROUTES if key[0] == self.command)
        key, found = next((key, found) for key, found in matches if found)
        openapi.check_request(*key, query, body)
        if queued := self.server.refusals[self.command, path.rpartition("/")[2]]:
            return queued.pop(0)
        self.server.requests.append((self.command, path))
        names = found.groupdict()
        assert f"{names.pop('owner', 'shop')}/{names.pop('repo', 'cart')}" == NAME
        assert all(
            len(each.get("body") or "") <= LONGEST_BODY for each in [body or {}, *(body or {}).get("comments", [])]
        )
        own = {name: value for name, value in query.items() if name not in ("page", "per_page")}
        result, headers = ROUTES[key](self.server, **names, **own, **body or {}), {}
        if isinstance(result, Plain):
            return result
        if not isinstance(result, dict):
            within, items = result if isinstance(result, tuple) else ("", result)
            page = int(query.get("page", 1))
            result = items[(page - 1) * PAGE : page * PAGE]
            result = {within: result} if within else result
            if items[page * PAGE :]:
                headers["Link"] = (
                    f'<{self.server.url}{address.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
                )
        status = 201 if self.command == "POST" and not path.endswith("/reviews") else 200
        openapi.check_reply(*key, status, result)
        return Plain(status, result, headers)
