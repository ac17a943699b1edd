"""fastText: `__label__name free text`, read as a table with the columns label and text."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow.compute as pc

from rosenblatt.core.strings import Spans
from rosenblatt.files.chunks import Parse, ReadOptions, TableChunk, malformed
from rosenblatt.files.sources import Source
from rosenblatt.files.text_blocks import Block, text_blocks

PREFIX = "__label__"


def _parse_block(source: str, block: Block, options: ReadOptions) -> TableChunk:
    data = np.frombuffer(block.data, np.uint8)
    stops = np.flatnonzero(data == ord("\n"))
    lines = pc.ascii_trim_whitespace(Spans(data, np.append(0, stops[:-1] + 1), stops).strings())
    kept = pc.binary_length(lines).to_numpy() > 0
    remarks = []
    usual = pc.sum(pc.starts_with(lines, PREFIX)).as_py() == kept.sum()
    if usual and block.data.count(PREFIX.encode()) == kept.sum():
        parts = pc.ascii_split_whitespace(pc.binary_join_element_wise(lines, "", " "), max_splits=1)
        labels = pc.utf8_slice_codeunits(pc.list_element(parts, 0), len(PREFIX))
        texts = pc.list_element(parts, 1)
    else:  # a label may stand anywhere in its line, or nowhere
        labels = pc.extract_regex(lines, rf"(?:^|\s){PREFIX}(?P<name>\S*)").flatten()[0]
        texts = pc.replace_substring_regex(lines, rf"(?:^|\s){PREFIX}\S*", " ")
        several = pc.count_substring_regex(lines, rf"(?:^|\s){PREFIX}").to_numpy() > 1
        if not options.labels_optional:
            for line in np.flatnonzero(several).tolist():
                cause = "it has several labels, and only one class a row is learned"
                remarks.append(malformed(source, block.first_line + line, cause, options))
            kept &= ~several
    is_plain = options.labels_optional and labels.null_count == len(labels)
    chunk = TableChunk(
        source=source,
        lines=block.first_line + np.arange(block.line_count),
        progress=block.progress,
        remarks=remarks,
        columns={"text": texts} if is_plain else {"label": labels, "text": texts},
        has_header=not is_plain,
        text_columns=("text",),
    )
    chunk.remark("Blank rows skipped", ~kept & options.labels_optional)
    return chunk if kept.all() else chunk.take(np.flatnonzero(kept))


def fasttext_chunks(source: Source, options: ReadOptions) -> Iterator[Parse]:
    for block in text_blocks(source, options.encoding):
        yield partial(_parse_block, source.name, block, options)
