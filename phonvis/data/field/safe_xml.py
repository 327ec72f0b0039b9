"""Parsing XML that somebody else may have written."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from phonvis.errors import UserError


def parse(path: Path, root_tag: str, what: str) -> Element:
    """The root element, with the comments in it. `what` names the kind of file that has such a root."""
    parser = DefusedXMLParser(target=TreeBuilder(insert_comments=True), forbid_dtd=True)
    try:
        parser.feed(path.read_bytes().lstrip(b" \t\r\n"))
        root: Element = parser.close()
    except DefusedXmlException:
        raise UserError(
            f"{path} has a DOCTYPE, which can expand entities or fetch other files, so it is not read. "
            f"{what[0].upper()}{what[1:]} needs none: remove it."
        ) from None
    except ParseError as error:
        raise UserError(
            f"{path}, line {error.position[0]}: the XML is damaged ({ErrorString(error.code)}). "
            "Save or export the file again."
        ) from None
    except (LookupError, ValueError):
        raise UserError(f"{path}, line 1: its encoding cannot be read. Save the file as UTF-8.") from None
    if root.tag != root_tag:
        raise UserError(f"{path} is not {what}: it starts with <{root.tag}>, and not with <{root_tag}>.")
    return root


def seconds(element: Element, attribute: str, origin: str) -> float | None:
    """From an attribute in milliseconds, if it is there."""
    if not (value := element.get(attribute, "").strip()):
        return None
    try:
        return round(float(value)) / 1000
    except (ValueError, OverflowError):
        raise UserError(f"{origin}: {attribute} is '{value}', which is no number of milliseconds.") from None
