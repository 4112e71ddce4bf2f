import zipfile

import openpyxl
import pandas as pd
import pytest

import tdlab

HEADERS = ["state", "action", "next_state", "probability", "reward"]


def xlsx(path, flag, header="terminated", edit=str):
    """A state that is worth 1 if `flag` is true, and 100 if not. `edit` changes the stored XML."""
    book = openpyxl.Workbook()
    book.active.append(["Notes", "=1/0"])
    sheet = book.create_sheet("Model")
    for row in ["Title"], [*HEADERS, header, "remark"], ["a", "go", "a", 1, 1, flag, "see"]:
        sheet.append([None, *row])
    sheet["H4"] = "#REF!"  # in a column that is not used
    book.save(path / "plain.xlsx")
    with zipfile.ZipFile(path / "plain.xlsx") as old, zipfile.ZipFile(path / "m.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name).decode().replace("<v />", "<v></v>")))
    return path / "m.xlsx"


def value(path):
    return round(tdlab.solve(path).start_value, 4)


@pytest.mark.parametrize("header", ["terminated", "game_over"])
@pytest.mark.parametrize(
    ("flag", "fault"),
    [("#N/A", "is the error #N/A"), ("=1=1", "is a formula with no stored value")],
)
def test_a_cell_with_no_value_is_not_false(tmp_path, header, flag, fault):
    with pytest.raises(tdlab.Error, match=f"'Model', row 3: the cell under '{header}' {fault}"):
        tdlab.load(xlsx(tmp_path, flag, header))


def test_a_formula_counts_once_it_has_been_calculated(tmp_path):
    def stored(text, calculated):
        def edit(xml):
            xml = xml.replace('"G3"><f>1=1</f><v></v>', f'"G3"{text}')
            return xml.replace('fullCalcOnLoad="1"', "") if calculated else xml

        return xlsx(tmp_path, "=1=1", edit=edit)

    assert value(stored(' t="b"><f>1=1</f><v>1</v>', True)) == 1
    assert value(stored("><f>1-1</f><v>0</v>", True)) == 100
    assert value(stored(' t="str"><f>""</f><v></v>', True)) == 100
    with pytest.raises(tdlab.Error, match="no stored value"):  # as XlsxWriter leaves it
        tdlab.load(stored("><f>1=1</f><v>0</v>", False))


def test_merged_cells_count_for_every_row(tmp_path):
    rows = [["a", "go", "a", 0.5, 1], ["a", "go", "b", 0.5, 3], ["a", "wait", "a", 1, 0]]
    frame = pd.DataFrame(rows, columns=HEADERS).assign(done=True)
    frame.set_index(["done", "state", "action"]).to_excel(tmp_path / "m.xlsx", engine="openpyxl")
    assert tdlab.load(tmp_path / "m.xlsx").fingerprint == tdlab.load(frame).fingerprint


def ods(path, first_flag, second_flag):
    def row(texts, last=""):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, texts))}{last}</table:table-row>"

    rows = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    rows += row([*HEADERS, "done"])
    rows += row(["a", "go", "a", 1, 1], first_flag) + row(["a", "run", "a", 1, 2], second_flag)
    with zipfile.ZipFile(path / "m.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content xmlns:office="o" xmlns:table="a" xmlns:text="b">'
            f'<table:table table:name="A">{rows}</table:table></office:document-content>',
        )
    return path / "m.ods"


def test_an_ods_file_has_the_same_rules(tmp_path):
    true = '<table:table-cell office:value-type="boolean" office:boolean-value="true" {}/>'
    merged = true.format('table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    assert value(ods(tmp_path, *merged)) == 2
    with pytest.raises(tdlab.Error, match="row 5: the cell under 'done' is a formula"):
        tdlab.load(ods(tmp_path, true.format(""), '<table:table-cell table:formula="of:=1"/>'))
