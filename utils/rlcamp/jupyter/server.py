"""Start JupyterLab on a lesson: on loopback, with its token, and needing no network."""

import json
import os
from pathlib import Path
from typing import Any

from rlcamp.course.files import write
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key

_EXTENSIONS = Path(__file__).parent / "extensions"
_SETTINGS = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}
_DECK_SETTINGS = {
    # The deck measures cells that are out of view, so all of them have to be in the page.
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    "@jupyterlab/cell-toolbar-extension:plugin": {"showToolbar": False},
}


def serve(course: Course, notebook: Path, port: int, browser: bool, deck: bool = False) -> None:
    """Run until stopped, showing `notebook` beside its lab files, or as slides if `deck`."""
    from jupyterlab.labapp import LabApp
    from jupyterlab_server.workspaces_handler import WorkspacesManager

    path, lesson = f"notebooks/{notebook.name}", int(notebook.name[:2])
    labs = [f"labs/{x.name}.py" for x in Key.read(course.keys).labs.values() if x.lesson == lesson]
    workspace, workspaces = f"lesson-{lesson:02}", course.state / "workspaces"
    layout = {"data": _side_by_side(path, [] if deck else labs), "metadata": {"id": workspace}}
    WorkspacesManager(str(workspaces)).save(workspace, json.dumps(layout))
    settings = course.state / "settings"
    write(settings / "overrides.json", json.dumps(_SETTINGS | (_DECK_SETTINGS if deck else {})))
    write(settings / "page_config.json", json.dumps({"rlcampDeck": path} if deck else {}))
    # So that `from labs... import` works in a new notebook too.
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(course.root), os.environ.get("PYTHONPATH")])
    )
    os.chdir(course.root)
    LabApp.launch_instance(
        [
            "--ServerApp.ip=127.0.0.1",
            "--ServerApp.allow_root=True",  # containers often have no other user
            f"--ServerApp.root_dir={course.root}",
            f"--LabApp.workspaces_dir={workspaces}",
            f"--LabApp.default_url=/lab/workspaces/{workspace}",
            f"--LabApp.extra_labextensions_path={_EXTENSIONS}",
            # No news, update checks or extension index: the course needs no network.
            f"--LabApp.app_settings_dir={settings}",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            f"--ServerApp.port={port}",
            *([f"--LabApp.user_settings_dir={course.state / 'user-settings'}"] if deck else []),
            *([] if browser else ["--no-browser"]),
        ]
    )


def _side_by_side(notebook: str, labs: list[str]) -> dict[str, Any]:
    """JupyterLab's saved state for a notebook on the left and editors on the right."""
    left = {f"notebook:{notebook}": {"data": {"path": notebook, "factory": "Notebook"}}}
    right = {f"editor:{path}": {"data": {"path": path, "factory": "Editor"}} for path in labs}
    areas = [{"type": "tab-area", "currentIndex": 0, "widgets": list(x)} for x in (left, right)]
    split = {"type": "split-area", "orientation": "horizontal", "sizes": [0.5, 0.5]}
    dock = {**split, "children": areas} if labs else areas[0]
    main = {"dock": dock, "current": f"notebook:{notebook}"}
    return {"layout-restorer:data": {"main": main, "left": {"collapsed": True}}, **left, **right}
