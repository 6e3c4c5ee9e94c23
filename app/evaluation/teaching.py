"""`--learn`: stores a label for each question where the gateways that share the journal find it."""

from msgspec import structs

from app.config.settings import Settings
from app.engine.learning import models_of
from app.engine.mesh import Mesh
from app.evaluation.learnt import labels_of
from app.evaluation.records import EvalError, digest
from app.evaluation.script import Script
from app.journal.journal import open_journal
from app.pool.tiers import line_up
from app.pool.trust import Label, Trust
from app.pool.trust_fit import labels_to_use, learn


async def teach(settings: Settings, name: str, mesh: Mesh, scripts: list[Script]) -> Trust:
    """Returns all that the mesh now knows. A question that is taught again replaces its earlier label."""
    labels = _labels(mesh, scripts)
    async with open_journal(settings) as journal:
        if journal is None:
            raise EvalError("--learn needs a journal, which keeps the labels; set journal.url")
        await journal.labels.teach(name, labels)
        return learn(await journal.labels.newest(name, labels_to_use(len(mesh.workers))), models_of(mesh))


def _labels(mesh: Mesh, scripts: list[Script]) -> dict[str, Label]:
    recorded = [w for name, w in mesh.workers.items() if all(name in script.samples for script in scripts)]
    if not recorded:
        ours, theirs = ", ".join(mesh.workers) or "none that is up", ", ".join(scripts[0].samples)
        raise EvalError(f"--learn needs answers of the mesh's workers ({ours}), and these are of {theirs}")
    labels = {}
    played = labels_of(scripts, line_up([worker.candidate for worker in recorded]), mesh.policy)
    for script, label in zip(scripts, played, strict=True):
        models = {w.name: script.item.outputs[w.name].model or w.model for w in recorded}
        ballot = structs.replace(label.ballot, models=models)
        labels[digest([script.item.id, script.item.body])] = Label(ballot, label.right)
    return labels
