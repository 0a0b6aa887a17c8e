"""`limner caption`."""

from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Exit, Option

from limner.cli.options import BeamSize, Device


def caption(
    paths: Annotated[
        list[str],
        Argument(metavar="PATH...", help="Photos, folders, or Parquet and WebDataset shards."),
    ],
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="en (the default), bn, a folder or a hub id. Several languages: en,bn.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write to this file, or go on with it, instead of stdout."),
    ] = None,
    # The job checks the choices. For a Literal, Typer would show pydantic's "Value error, ...".
    format: Annotated[
        str | None,
        Option(
            metavar="text|jsonl|csv|coco", help="By default the one of --output's suffix, or text."
        ),
    ] = None,
    sidecar: Annotated[
        list[str] | None,
        Option(metavar="txt|xmp", help="Write a file beside each photo. Both kinds: txt,xmp."),
    ] = None,
    overwrite: Annotated[
        str | None,
        Option(
            metavar="ours|all",
            help="Replace the captions that Limner wrote and nobody edited, or all captions.",
        ),
    ] = None,
    lightroom: Annotated[
        bool, Option("--lightroom", help="Name a RAW file's sidecar photo.xmp, as Lightroom does.")
    ] = False,
    coco_ids: Annotated[
        Path | None, Option(help="COCO annotations, to take each file's image_id from.")
    ] = None,
    top: Annotated[int, Option(min=1, help="How many distinct captions for each photo.")] = 1,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Leave out captions that are less sure than this.")
    ] = 0.0,
    prefix: Annotated[str, Option(help="Text to start each caption with: a trigger word.")] = "",
    beam_size: BeamSize = 3,
    device: Device = "auto",
    threads: Annotated[
        int | None, Option(min=1, help="How many cores to use. By default all of them.")
    ] = None,
    ray: Annotated[
        str | None,
        Option(
            metavar="ADDRESS|local",
            help="Caption on a Ray cluster. --output is then a folder of part files.",
        ),
    ] = None,
) -> None:
    """Caption photos and folders of photos."""
    from limner.outputs.job import CaptionJob
    from limner.outputs.overwrite import Mode
    from limner.outputs.tables import Format
    from limner.progress import log

    job = CaptionJob(
        paths,
        model or "en",
        output=output,
        format=cast(Format | None, format),
        sidecar=sidecar,
        overwrite=cast(Mode | None, overwrite),
        lightroom=lightroom,
        coco_ids=coco_ids,
        beam_size=beam_size,
        top=top,
        prefix=prefix,
        min_confidence=min_confidence,
        device=device,
        threads=threads,
    )
    if ray is None:
        summary = job.run()
    else:
        from limner.bulk.run import run_on_ray

        summary = run_on_ray(job, ray)
    if output or sidecar or summary.unsure or (summary.failed and summary.captioned):
        hint = " (--overwrite ours|all replaces captions)" if summary.kept and not overwrite else ""
        log.info("%s%s", summary, hint)
    if summary.failed:
        raise Exit(1)
