//! Tables with a header row, as spreadsheets save them and as people line them up.

use super::{
    columns::{Column, columns, score},
    found::Found,
    ranges, words,
};
use crate::{NodeDraft, Problem, check::syntax, problem::quoted};

/// The last two are runs of spaces. Of two that fit the header equally well, the earlier wins.
const SEPARATORS: [&str; 8] = [",", "\t", ";", "，", "；", "|", "  ", " "];
/// How many lines may stand above the header.
const TITLE_LINES: usize = 40;
const LONGEST_HEADER: usize = 20_000;

struct Record {
    line: usize,
    cells: Vec<String>,
}

/// None when there is no header.
pub(super) fn read(text: &str) -> Option<Result<Found, Problem>> {
    let mut best: Option<(usize, &str, usize, usize)> = None;
    let mut offset = 0;
    for (line, written) in (1..).zip(text.split_inclusive('\n')).take(TITLE_LINES) {
        let fits = |separator: &&str| {
            *separator == "," || written.contains(separator.trim_start_matches(' '))
        };
        for separator in
            SEPARATORS.into_iter().filter(fits).filter(|_| written.len() <= LONGEST_HEADER)
        {
            let score =
                records(written, separator, line).first().map_or(0, |record| score(&record.cells));
            if score > best.map_or(0, |best| best.0) {
                best = Some((score, separator, line, offset));
            }
        }
        offset += written.len();
    }
    let (score, separator, header_line, offset) = best?;
    let has_address =
        |line: &str| words::plain(line).split([' ', '\t', ',', ';', '"']).any(ranges::is_address);
    // One familiar word among addresses is no header.
    if score == 1 && text[..offset].lines().any(has_address) {
        return None;
    }
    let mut found = Found::default();
    for (line, title) in (1..).zip(text[..offset].lines()) {
        if has_address(title) {
            found.warn(line, "skipped, as it is above the header, although it holds an address");
        } else if title.contains(char::is_alphanumeric) {
            found.note(line, "skipped, as it is above the header");
        }
    }
    let records = records(&text[offset..], separator, header_line);
    let (header, rows) = records.split_first()?;
    let table = Table { header, columns: columns(&header.cells), separator };
    Some(table.read(rows, found))
}

fn records(text: &str, separator: &str, first_line: usize) -> Vec<Record> {
    let cell = |text: &str| {
        let text = words::plain(text);
        // Spreadsheets guard text against being read as a number with ="..." or a leading quote.
        text.trim().trim_start_matches("=\"").trim_matches(['"', '\'']).trim().to_owned()
    };
    if separator.starts_with(' ') {
        let cells = |line: &str| {
            line.split(separator).map(cell).filter(|cell| !cell.is_empty() && cell != "#").collect()
        };
        let text = words::plain(text).replace('\t', "  ");
        let lines = (first_line..)
            .zip(text.lines())
            .filter(|(line, text)| *line == first_line || !text.trim().starts_with('#'));
        return lines.map(|(line, text)| Record { line, cells: cells(text) }).collect();
    }
    // Those who type a full-width separator mix it with the plain one.
    let delimiter = words::plain(separator);
    let text = text
        .replace(separator, &delimiter)
        .replace(&format!("{delimiter} \""), &format!("{delimiter}\""));
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter.as_bytes()[0]);
    let record = |record: csv::StringRecord| {
        let (line, byte) =
            record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        // A record's position is that of the empty lines before it.
        let empty = text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count();
        Record { line: first_line + line - 1 + empty, cells: record.iter().map(cell).collect() }
    };
    reader.from_reader(text.as_bytes()).into_records().flatten().map(record).collect()
}

struct Table<'a> {
    header: &'a Record,
    columns: Vec<Option<Column>>,
    separator: &'a str,
}

impl Table<'_> {
    fn read(&self, rows: &[Record], mut found: Found) -> Result<Found, Problem> {
        for (index, (heading, column)) in self.header.cells.iter().zip(&self.columns).enumerate() {
            match column {
                Some(Column::Password) => found.leave_out_password(),
                Some(_) if self.columns[..index].contains(column) => {
                    let message = format!(
                        "the column {} means the same as an earlier one; remove or rename one",
                        quoted(heading)
                    );
                    return Err(Problem::error("", message).at(self.header.line));
                }
                None | Some(Column::Host) if !heading.is_empty() => {
                    found.note(
                        self.header.line,
                        format!("the column {} is not used", quoted(heading)),
                    );
                }
                _ => {}
            }
        }
        for row in rows {
            let filled: Vec<&String> =
                row.cells.iter().filter(|cell| cell.contains(char::is_alphanumeric)).collect();
            let has_address = filled
                .iter()
                .flat_map(|cell| cell.split([' ', ',', ';', '\t']))
                .any(ranges::is_address);
            let is_remark =
                filled.len() == 1 && !has_address && self.columns.iter().flatten().count() > 1;
            let is_total = filled.first().is_some_and(|cell| {
                ["total", "sum", "合计", "总计"].contains(&words::folded(cell).as_str())
            });
            if filled.is_empty() {
                continue;
            } else if row.cells == self.header.cells {
                found.note(row.line, "skipped, as it repeats the header");
            } else if row.cells[0].starts_with('#') && self.columns[0].is_some() {
                found.note(row.line, "skipped, as it starts with #");
            } else if is_remark || (is_total && !has_address) {
                found.warn(row.line, "skipped, as it has no address");
            } else {
                match self.nodes(row) {
                    Ok(nodes) => {
                        nodes.into_iter().try_for_each(|node| found.add(row.line, node))?
                    }
                    Err(cause) => found.refuse(row.line, cause)?,
                }
            }
        }
        Ok(found)
    }

    fn cell<'a>(&self, row: &'a Record, wanted: Column) -> Option<&'a str> {
        let index = self.columns.iter().position(|column| *column == Some(wanted))?;
        let text = row.cells.get(index).map_or("", String::as_str);
        Some(if ["-", "n/a", "无"].contains(&text.to_lowercase().as_str()) { "" } else { text })
    }

    /// A row whose cells may have slipped is refused whole, since one of them may be a password.
    fn check_alignment(&self, row: &Record) -> Result<(), String> {
        let swallows = |cell: &String| {
            cell.lines().skip(1).any(|line| {
                line.contains(self.separator) && line.split(self.separator).any(ranges::is_address)
            })
        };
        if row.cells.iter().any(swallows) {
            return Err("a quote opened here is not closed, and takes in the rows below".into());
        }
        let (cells, columns) = (row.cells.len(), self.columns.len());
        let ends_loosely = self.columns.last() == Some(&None);
        let needed = self.columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let overflows =
            !ends_loosely && row.cells.iter().skip(columns).any(|cell| !cell.is_empty());
        if overflows || (self.separator.starts_with(' ') && cells < needed) {
            return Err(format!(
                "{cells} cells, where the header on line {} has {columns}",
                self.header.line
            ));
        }
        Ok(())
    }

    fn nodes(&self, row: &Record) -> Result<Vec<NodeDraft>, String> {
        self.check_alignment(row)?;
        let cell = |column| self.cell(row, column).unwrap_or_default();
        let mut nodes = match self.cell(row, Column::Address) {
            Some("") => return Err("this row has no address".into()),
            Some(address) => ranges::nodes(address, cell(Column::Name))?,
            None => ranges::nodes(cell(Column::Name), "")?,
        };
        let role = match cell(Column::Role) {
            "" => String::new(),
            text if words::is_vip(text) => {
                return Ok(nodes
                    .into_iter()
                    .map(|node| NodeDraft { name: "vip".into(), ..node })
                    .collect());
            }
            text => words::role_listed(text)
                .ok_or_else(|| {
                    format!(
                        "{} is not a role; write control-plane (or master) or worker (or node)",
                        quoted(text)
                    )
                })?
                .to_string(),
        };
        let list =
            |column| cell(column).split([',', ';', ' ', '\n']).filter(|item| !item.is_empty());
        let port = cell(Column::Port);
        let port = port
            .split_once(['.', ','])
            .filter(|(whole, zeros)| syntax::is_numeric(whole) && ["0", "00"].contains(zeros))
            .map_or(port, |(whole, _)| whole);
        for node in &mut nodes {
            for (what, field, text) in [
                ("user", &mut node.ssh.user, cell(Column::User)),
                ("port", &mut node.ssh.port, port),
            ] {
                if field.is_empty() {
                    *field = text.to_owned();
                } else if !text.is_empty() && field != text {
                    return Err(format!(
                        "the address and the {what} column give different {what}s"
                    ));
                }
            }
            node.role.clone_from(&role);
            node.ssh.identity_file = cell(Column::Key).to_owned();
            node.cluster_address = cell(Column::Internal).to_owned();
            node.interface = cell(Column::Interface).to_owned();
            node.taints = list(Column::Taints).map(str::to_owned).collect();
            let labels =
                list(Column::Labels).map(|label| label.split_once('=').unwrap_or((label, "")));
            node.labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        }
        Ok(nodes)
    }
}
