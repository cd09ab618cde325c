//! Terms and types as text, spelled as `llvm-tblgen` spells them.

use std::fmt::Write;

use super::limits;
use super::operator::Operator;
use super::store::{RecordId, Store};
use super::term::{DagTerm, Expr, ExprKind, Quoting, Term};
use super::types::Type;

/// An error quotes about this many bytes of a value.
const QUOTED_BYTES: usize = 120;

impl Store {
    pub fn print(&self, term: &Term) -> String {
        self.print_up_to(term, 64 * limits::STRING_BYTES)
    }

    /// The start of `term`, for a message.
    pub fn quote(&self, term: &Term) -> String {
        let mut text = self.print_up_to(term, QUOTED_BYTES);
        if text.len() > QUOTED_BYTES {
            text.truncate(text.floor_char_boundary(QUOTED_BYTES));
            text.push_str("...");
        }
        text
    }

    fn print_up_to(&self, term: &Term, most: usize) -> String {
        let mut printer = Printer { store: self, text: String::new(), most };
        printer.term(term);
        printer.text
    }

    pub fn print_type(&self, ty: &Type) -> String {
        match ty {
            Type::Unset => "?".into(),
            Type::Bit => "bit".into(),
            Type::Bits(width) => format!("bits<{width}>"),
            Type::Int => "int".into(),
            Type::String => "string".into(),
            Type::Dag => "dag".into(),
            Type::List(element) => format!("list<{}>", self.print_type(element)),
            Type::Record(classes) if classes.len() == 1 => self.name_of(classes[0]).into(),
            Type::Record(classes) => {
                format!("{{{}}}", self.names_of(classes).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// A record with its classes and fields.
    pub fn print_record(&self, id: RecordId) -> String {
        let record = &self[id];
        let mut text = format!("{} {{", self.name_of(id));
        if !record.ancestors.is_empty() {
            text += "\t// ";
            text += &self.names_of(&record.ancestors).collect::<Vec<_>>().join(" ");
        }
        for open in [true, false] {
            for field in record.fields.iter().filter(|field| field.open == open) {
                let keyword = if open { "field " } else { "" };
                let ty = match field.value {
                    Term::String(_, Quoting::Code) => "code".into(),
                    _ => self.print_type(&field.ty),
                };
                let (name, value) = (self.text(field.name), self.print(&field.value));
                let _ = write!(text, "\n  {keyword}{ty} {name} = {value};");
            }
        }
        text + "\n}\n"
    }
}

struct Printer<'a> {
    store: &'a Store,
    text: String,
    /// Printing stops past this length. The bits of an expression each repeat it, so an unresolved
    /// term can be far longer as text than in memory.
    most: usize,
}

impl Printer<'_> {
    fn term(&mut self, term: &Term) {
        if self.text.len() > self.most {
            return;
        }
        match term {
            Term::Unset => self.text.push('?'),
            Term::Bit(bit) => self.text.push(if *bit { '1' } else { '0' }),
            Term::Int(number) => self.text += &number.to_string(),
            Term::String(text, Quoting::Plain) => self.text.extend(["\"", text, "\""]),
            Term::String(text, Quoting::Code) => self.text.extend(["[{", text, "}]"]),
            Term::Def(id) => self.text += self.store.name_of(*id),
            Term::Bits(bits) => self.terms("{ ", bits.items.iter().rev(), " }"),
            Term::List(list) => self.terms("[", list.items.iter(), "]"),
            Term::Dag(dag) => self.dag(dag),
            Term::Expr(expr) => self.expr(expr),
        }
    }

    fn terms<'t>(&mut self, open: &str, terms: impl Iterator<Item = &'t Term>, close: &str) {
        self.text += open;
        for (at, term) in terms.enumerate() {
            self.text += if at > 0 { ", " } else { "" };
            self.term(term);
        }
        self.text += close;
    }

    fn dag(&mut self, dag: &DagTerm) {
        for (at, (item, name)) in dag.items.iter().zip(&dag.names).enumerate() {
            self.text += ["(", " ", ", "][at.min(2)];
            self.term(item);
            if let Some(name) = name {
                self.text.extend([":$", name]);
            }
        }
        self.text.push(')');
    }

    fn expr(&mut self, expr: &Expr) {
        let operands = &expr.operands;
        match &expr.kind {
            ExprKind::Variable(name) | ExprKind::AnonymousName(name) => {
                self.text += self.store.text(*name)
            }
            ExprKind::Bit(index) => {
                self.term(&operands[0]);
                self.text += &format!("{{{index}}}");
            }
            ExprKind::Field(name) => {
                self.term(&operands[0]);
                self.text.extend([".", self.store.text(*name)]);
            }
            ExprKind::Instance(class, _) => {
                self.text += self.store.name_of(*class);
                self.terms("<", operands.iter(), ">");
            }
            ExprKind::Operator(Operator::Element | Operator::Slice, _) => {
                self.term(&operands[0]);
                self.terms("[", operands[1..].iter(), "]");
            }
            ExprKind::Operator(Operator::Through, _) => {
                self.term(&operands[0]);
                self.terms("...", operands[1..].iter(), "");
            }
            ExprKind::Operator(Operator::Cond, _) => {
                for (at, operand) in operands.iter().enumerate() {
                    self.text += if at == 0 { "!cond(" } else { [", ", ": "][at % 2] };
                    self.term(operand);
                }
                self.text.push(')');
            }
            ExprKind::Operator(operator, subject) => {
                self.text += operator.name();
                if operator.needs_type() {
                    self.text.extend(["<", &self.store.print_type(subject), ">"]);
                }
                self.terms("(", operands.iter(), ")");
            }
        }
    }
}
