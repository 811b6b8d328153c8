"""Where a notebook's figures, tables and notes go."""

import io
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from sgga_core.formats.atomic import replacing
from sgga_core.lab import latex, ledger, pictures, sliders, style

SCRATCH = Path("sgga-output")


def start(quick: bool = False, out: str | Path | None = None) -> "Output":
    """Begin a notebook: apply the house style, and say where its figures and tables go.

    Parameters
    ----------
    quick : bool
        Whether this is a quick trial run. Outside JupyterLab, sliders then also try both ends.
    out : str or path, optional
        The folder. `sgga reproduce` always names it. A notebook run by hand, perhaps altered, writes to
        sgga-output/ beside itself, and so never over the published figures.

    Returns
    -------
    Output
        Its `figure`, `table` and `write` save into that folder.

    Examples
    --------
    >>> import tempfile
    >>> from sgga_core import lab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     out = lab.start(out=folder)
    ...     out.write("energy.txt", "1.0").read_text()
    '1.0'
    """
    if not isinstance(quick, bool):  # papermill's `-p quick false` arrives as a string, which is true
        raise ValueError(f"quick must be True or False, not {quick!r}")
    style.apply()
    pictures.describe_every_figure()
    sliders.try_range_ends = quick
    scratch = SCRATCH / "quick" if quick else SCRATCH
    return Output(Path(scratch if out is None else out).resolve(), quick)


@dataclass(frozen=True)
class Output:
    """Saves a notebook's figures, tables and files into one folder. `start` returns it.

    Attributes
    ----------
    folder : path
    quick : bool
        Whether this is a quick trial run.

    Examples
    --------
    >>> from sgga_core import lab
    >>> lab.start().folder.name
    'sgga-output'
    """

    folder: Path
    quick: bool = False

    def figure(self, figure: Figure, name: str, alt: str = "") -> None:
        """Save a figure as PNG and PDF, and show it.

        Parameters
        ----------
        figure : matplotlib Figure
        name : str
            The files' name, without an extension.
        alt : str
            The text for a reader who cannot see the figure. By default it is made from the figure's words.

        Examples
        --------
        >>> import tempfile
        >>> from matplotlib.figure import Figure
        >>> from sgga_core import lab
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     out = lab.start(out=folder)
        ...     out.figure(Figure(figsize=(1, 1)), "blank")  # doctest: +ELLIPSIS
        ...     (out.folder / "blank.pdf").exists()
        {'image/png': ...}
        True
        """
        pdf = io.BytesIO()
        with plt.rc_context(style.TRUETYPE):
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        png = pictures.png(figure)
        self.write(f"{name}.pdf", pdf.getvalue())
        self.write(f"{name}.png", png)
        pictures.show(png, alt or pictures.describe(figure))
        plt.close(figure)

    def table(self, frame: pd.DataFrame, name: str, printed: pd.DataFrame | None = None) -> None:
        """Save a table as CSV and as LaTeX.

        Parameters
        ----------
        frame : DataFrame
            Its index is saved only if that has a name.
        name : str
            The files' name, without an extension.
        printed : DataFrame, optional
            What the LaTeX file shows, if not `frame`.

        Examples
        --------
        >>> import tempfile
        >>> import pandas as pd
        >>> from sgga_core import lab
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     out = lab.start(out=folder)
        ...     out.table(pd.DataFrame({"energy": [1.5]}), "energies")
        ...     (out.folder / "energies.csv").read_text().split()
        ['energy', '1.5']
        """
        frame = _flat(frame)
        printed = frame if printed is None else _flat(printed)
        if isinstance(printed.columns, pd.MultiIndex):
            printed = printed.set_axis([" ".join(map(str, levels)) for levels in printed.columns], axis=1)
        self.write(f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))
        self.write(f"{name}.tex", latex.tabular(printed.astype(object).map(_cell)))

    def note(self, text: str) -> None:
        """Tell the reader here, and again in the last lines of `sgga reproduce`.

        Parameters
        ----------
        text : str

        Examples
        --------
        >>> from sgga_core import lab
        >>> lab.start().note("The input is a stand-in.")
        {'text/plain': 'Note: The input is a stand-in.'}
        """
        display({"text/plain": f"Note: {text}"}, metadata={"sgga": {"note": text}}, raw=True)

    def write(self, name: str, content: str | bytes, *, keep_earlier: bool = False) -> Path:
        """Write a whole file or none of it. A file in its place is backed up, unless it is provably ours.

        Parameters
        ----------
        name : str
            Of the file, within the folder.
        content : str or bytes
        keep_earlier : bool
            Back up our own file too. Pass it if the same name may hold the results of other inputs.

        Returns
        -------
        path
            Of the file.

        Examples
        --------
        >>> import tempfile
        >>> from sgga_core import lab
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     out = lab.start(out=folder)
        ...     out.write("energy.txt", "1.0").read_text()
        '1.0'
        """
        path = self.folder / name
        data = content.encode() if isinstance(content, str) else content
        if keep_earlier and path.is_file():
            self._back_up(name)
        else:
            self._back_up_unless_ours(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            temporary.write_bytes(data)
            ledger.add(self.folder, name, data)
        return path

    def remove(self, name: str) -> None:
        """Delete a file if it is there. It is backed up first, unless it is provably ours.

        Parameters
        ----------
        name : str
            Of the file, within the folder.

        Examples
        --------
        >>> import tempfile
        >>> from sgga_core import lab
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     out = lab.start(out=folder)
        ...     path = out.write("energy.txt", "1.0")
        ...     out.remove("energy.txt")
        ...     path.exists()
        False
        """
        self._back_up_unless_ours(name)
        (self.folder / name).unlink(missing_ok=True)

    def _back_up_unless_ours(self, name: str) -> None:
        if ledger.unlisted(self.folder, [name]):
            self._back_up(name)

    def _back_up(self, name: str) -> None:
        print(f"The earlier {name} is kept as {ledger.back_up(self.folder, name)}")


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index() if any(frame.index.names) else frame


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"
