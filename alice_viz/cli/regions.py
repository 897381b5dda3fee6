"""`alice-viz regions`."""

from argparse import ArgumentParser, Namespace

from alice_viz.cli import options
from alice_viz.cli.output import print_json
from alice_viz.cli.stored_run import open_run
from alice_viz.tables.regions import RegionList, failure_words, region_entries, regions_of, regions_sentence


def add_options(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> None:
    record, settings, _ = open_run(arguments, idle=("confidence",))
    found = regions_of(record, record.on_test(settings))
    if arguments.json:
        lost = [{"name": note.name or note.title, "note": note.note} for note in found.lost_notes]
        print_json({"regions": region_entries(found), "notes_without_region": lost, "settings": settings.as_json()})
    else:
        print("\n\n".join(_paragraphs(found)))


def _paragraphs(found: RegionList) -> list[str]:
    paragraphs = [regions_sentence(found)]
    for listed in found.regions:
        why, remedy = found.advice(listed.region.summary)
        lines = [
            f"{listed.heading} [{listed.id}]{'' if listed.region.confirmed else ', not confirmed'}",
            f"The model {failure_words(found.rows_of(listed))}. {why}",
            remedy,
        ]
        if listed.note and listed.note.note:
            lines.append(f"Note: {listed.note.note}")
        paragraphs.append("\n   ".join(lines))
    return paragraphs + [f"A note without a region here: {note}" for note in found.lost_notes]
