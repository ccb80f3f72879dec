import io
import zipfile

from vetmark._case.citations import citation_problem
from vetmark._case.pinned_source import PinnedSource
from vetmark.model import Surface
from vetmark.model._ledger import Citation


def test_a_quote_that_release_1_took_from_source_in_windows_1252_still_holds():
    line, packed = "exec(`grep ${word}`); // café", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.js", f"{line}\r\n".encode("cp1252"))
    citation = Citation(quote=line, file="a.js", line=1)
    assert citation_problem(citation, PinnedSource(packed.getvalue()), Surface()) == ""
