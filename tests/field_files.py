"""Small ELAN, TextGrid and FLEx files, laid out as those programs write them."""

from itertools import count
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import soundfile

from phonvis.data import readers

TYPES = """<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="top" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE CONSTRAINTS="Time_Subdivision" LINGUISTIC_TYPE_ID="timed" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Subdivision" LINGUISTIC_TYPE_ID="parts" TIME_ALIGNABLE="false"/>
<LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Association" LINGUISTIC_TYPE_ID="same" TIME_ALIGNABLE="false"/>
<LANGUAGE LANG_ID="swh"/><LANGUAGE LANG_ID="eng"/>
<CONSTRAINT STEREOTYPE="Time_Subdivision" DESCRIPTION="a"/>
<CONSTRAINT STEREOTYPE="Symbolic_Subdivision" DESCRIPTION="b"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association" DESCRIPTION="c"/>
<CONTROLLED_VOCABULARY CV_ID="classes"><CV_ENTRY_ML CVE_ID="c1"><CVE_VALUE LANG_REF="eng">noun</CVE_VALUE>
</CV_ENTRY_ML></CONTROLLED_VOCABULARY>"""


class ElanFile:
    """Each method adds a tier, and returns the ids of its annotations."""

    def __init__(self, *media):
        """Each of `media` is a URL, or the attributes of a descriptor."""
        self.media = [{"MEDIA_URL": one} if isinstance(one, str) else one for one in media]
        self.slots, self.tiers, self.edges = [], [], {}
        self.ids = (f"a{number}" for number in count(1))

    def aligned(self, name, *annotations, **attributes):
        """Each annotation is (start, end, value), in milliseconds or None."""
        rows = [(self._slot(start), self._slot(end), value) for start, end, value in annotations]
        return self._timed(name, "top", rows, attributes)

    def time_parts(self, name, parent, parts):
        """`parts` has the values under each parent annotation. The slots between them are unaligned."""
        rows = []
        for above, values in parts.items():
            first, last = self.edges[above]
            edges = [first, *(self._slot(None) for _ in values[1:]), last]
            rows += zip(edges, edges[1:], values, strict=False)
        return self._timed(name, "timed", rows, {"PARENT_REF": parent})

    def same(self, name, parent, values, **attributes):
        rows = [("REF", next(self.ids), {"ANNOTATION_REF": above}, value) for above, value in values.items()]
        return self._tier(name, "same", rows, {"PARENT_REF": parent, **attributes})

    def parts(self, name, parent, parts):
        """They are listed backwards, as only PREVIOUS_ANNOTATION says their order."""
        rows = []
        for above, values in parts.items():
            for index, value in enumerate(values):
                order = {"PREVIOUS_ANNOTATION": rows[-1][1]} if index else {}
                rows.append(("REF", next(self.ids), {"ANNOTATION_REF": above, **order}, value))
        return self._tier(name, "parts", rows[::-1], {"PARENT_REF": parent})[::-1]

    def write(self, path):
        media = "".join(f'<MEDIA_DESCRIPTOR MIME_TYPE="audio/x-wav" {_xml(one)}/>' for one in self.media)
        return write(
            path,
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<ANNOTATION_DOCUMENT AUTHOR="" FORMAT="3.0" VERSION="3.0" '
            'DATE="2020-01-01T00:00:00Z" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
            'xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">\n'
            f'<HEADER TIME_UNITS="milliseconds">{media}<PROPERTY NAME="URN">urn:1</PROPERTY></HEADER>\n'
            f"<TIME_ORDER>{''.join(self.slots)}</TIME_ORDER>\n{''.join(self.tiers)}{TYPES}</ANNOTATION_DOCUMENT>",
        )

    def _slot(self, time):
        name = f"ts{len(self.slots) + 1}"
        value = "" if time is None else f' TIME_VALUE="{time}"'
        self.slots.append(f'<TIME_SLOT TIME_SLOT_ID="{name}"{value}/>')
        return name

    def _timed(self, name, kind, rows, attributes):
        annotations = []
        for first, last, value in rows:
            self.edges[own := next(self.ids)] = first, last
            annotations.append(("ALIGNABLE", own, {"TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}, value))
        return self._tier(name, kind, annotations, attributes)

    def _tier(self, name, kind, rows, attributes):
        body = "".join(
            f'<ANNOTATION><{tag}_ANNOTATION ANNOTATION_ID="{own}" {_xml(links)}><ANNOTATION_VALUE>'
            f"{escape(value, {chr(13): '&#13;'})}</ANNOTATION_VALUE></{tag}_ANNOTATION></ANNOTATION>\n"
            for tag, own, links, value in rows
        )
        self.tiers.append(
            f'<TIER LINGUISTIC_TYPE_REF="{kind}" {_xml({"TIER_ID": name, **attributes})}>{body}</TIER>'
        )
        return [row[1] for row in rows]


def _xml(attributes):
    return " ".join(f"{key}={quoteattr(str(value))}" for key, value in attributes.items())


def one_sentence(path, *media, text="mbwa anakula", end=1500):
    eaf = ElanFile(*media)
    eaf.aligned("tx", (500, end, text))
    return eaf.write(path)


def textgrid(path, tiers, end=10, short=False, encoding="utf-8"):
    """`tiers` has each one's (start, end, label) or, for points, (time, label). Gaps are filled."""

    def field(name, value):
        value = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else value
        lines.append(f"{value}" if short else f"    {name} = {value} ")

    def heading(text):
        lines.extend([] if short else [text])

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    field("xmin", 0), field("xmax", end)
    lines.append("<exists>" if short else "tiers? <exists> ")
    field("size", len(tiers)), heading("item []: ")
    for number, (name, entries) in enumerate(tiers.items(), 1):
        points = bool(entries) and len(entries[0]) == 2
        if not points:
            edges = zip([0, *(e[1] for e in entries)], [*(e[0] for e in entries), end], strict=True)
            entries = sorted([*entries, *((a, b, "") for a, b in edges if a < b)])
        kind, names = ("points", ("number", "mark")) if points else ("intervals", ("xmin", "xmax", "text"))
        heading(f"    item [{number}]:")
        field("class", "TextTier" if points else "IntervalTier"), field("name", name)
        field("xmin", 0), field("xmax", end), field(f"{kind}: size", len(entries))
        for index, entry in enumerate(entries, 1):
            heading(f"        {kind} [{index}]:")
            for key, value in zip(names, entry, strict=True):
                field(key, value)
    return write(path, "\n".join(lines) + "\n", encoding)


def flextext(path, *texts):
    """Each text is (its phrases' XML, what follows its paragraphs)."""
    body = "".join(
        f'<interlinear-text><item type="title" lang="en">Text {number}</item><paragraphs><paragraph><phrases>'
        f"{phrases}</phrases></paragraph></paragraphs>{rest}</interlinear-text>"
        for number, (phrases, rest) in enumerate(texts, 1)
    )
    return write(path, f'<?xml version="1.0" encoding="utf-8"?>\n<document version="2">{body}</document>')


def item(kind, language, value):
    return f'<item type="{kind}" lang="{language}">{value}</item>'


def recording(path, seconds=10.0):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.sin(np.arange(round(seconds * 8000))) / 2, 8000, format=path.suffix[1:].upper())
    return path


def write(path, text, encoding="utf-8"):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def read(path="c", reader="field", **tiers):
    return readers.find(reader)(path=path, tiers=tiers)


def rows(corpus, names="text translation"):
    return [tuple(getattr(u.source, name) for name in names.split()) for u in corpus.utterances]
