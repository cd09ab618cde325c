//! Reads a list of rules from the records, and refuses those that make no sense.

use super::types::ValueType;
use crate::Diagnostic;
use crate::tablegen::Record;

/// The most rules that a list may have once its delegations are written out.
const MAX_RULES: usize = 4096;
const MAX_DEPTH: usize = 64;
/// Each doubles the number of starting states.
const MAX_PREDICATES: usize = 4;
const MAX_QUESTIONS: usize = 32;
const MAX_OUTCOMES: usize = 64;

/// Sizes up to this are told apart. Above it, only the remainder by `MAX_ALIGN` is.
pub(super) const EXACT_SIZES: u8 = 32;
pub(super) const MAX_ALIGN: u8 = 16;

/// The index of the first float register.
pub(super) const FIRST_FLOAT: u8 = 32;

pub(super) enum Condition {
    Type(Vec<ValueType>),
    SizeAtMost(u8),
    AlignAtLeast(u8),
    HasField(Vec<ValueType>),
    Flag(Flag),
    /// This bit of the context is set.
    Context(usize),
    Not(Box<Condition>),
    AllOf(Vec<Condition>),
    AnyOf(Vec<Condition>),
}

#[derive(Clone, Copy)]
pub(super) enum Flag {
    Signed,
    Unsigned,
    InRegister,
    Nest,
    ByValue,
    StructReturn,
    Split,
    Unnamed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conversion {
    Promote,
    PromoteUpper,
    SignExtend,
    BitCast,
    Indirect,
}

/// A rule that does something, as opposed to one that only holds others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LeafId(pub usize);

pub(super) enum Rule {
    If(Condition, Box<Rule>),
    Group(Vec<Rule>),
    Delegate(Vec<Rule>),
    Custom { question: usize, outcomes: Vec<Rule> },
    Split { half: ValueType, rules: Vec<Rule> },
    Flatten(Vec<Rule>),
    Register(LeafId),
    AlignToPair(LeafId),
    Stack { leaf: LeafId, size: u8, align: u8 },
    ByValue { leaf: LeafId, size: u8, align: u8 },
    Convert(LeafId, Conversion, ValueType),
    Ignore(LeafId),
}

pub(super) struct Leaf<'a> {
    pub record: Record<'a>,
    /// The `CallingConv` that it is written in, and how many leaves come before it there.
    pub place: (Record<'a>, usize),
    pub registers: Vec<u8>,
    pub shadows: Vec<u8>,
}

/// What the argument and result rules of one convention share.
pub(super) struct Vocabulary<'a> {
    pub pointer_size: u8,
    pub leaves: Vec<Leaf<'a>>,
    /// Bit `n + 1` of a context says that predicate `n` holds; bit 0, that the function is variadic.
    pub predicates: Vec<Record<'a>>,
    /// The name and the number of outcomes of each `CCCustom`.
    pub questions: Vec<(&'a str, usize)>,
}

pub(super) fn register_index(register: Record) -> Result<u8, Diagnostic> {
    let index = register.def("File")?.int("FirstIndex")?.checked_add(register.int("HWEncoding")?);
    let index = index.and_then(|index| u8::try_from(index).ok()).filter(|index| *index < 64);
    index.ok_or_else(|| register.error(format!("a convention cannot use register `{register}`")))
}

fn registers(record: Record, field: &str) -> Result<Vec<u8>, Diagnostic> {
    record.defs(field)?.into_iter().map(register_index).collect()
}

/// Reads `field`, which must be at most `most` and, with `power_of_two`, one of those or 0.
pub(super) fn bytes(
    record: Record,
    field: &str,
    most: u8,
    power_of_two: bool,
) -> Result<u8, Diagnostic> {
    let value = record.int(field)?;
    let allowed = |bytes: &u8| *bytes <= most && (!power_of_two || bytes.count_ones() <= 1);
    u8::try_from(value).ok().filter(allowed).ok_or_else(|| {
        let wanted = if power_of_two { "a power of two up to" } else { "from 0 to" };
        record.error(format!("`{field}` is {value}, but must be {wanted} {most}"))
    })
}

pub(super) fn read<'a>(
    list: Record<'a>,
    for_results: bool,
    vocabulary: &mut Vocabulary<'a>,
) -> Result<Vec<Rule>, Diagnostic> {
    let mut reader =
        Reader { vocabulary, for_results, lists: Vec::new(), count: 0, depth: 0, in_parts: false };
    reader.list(list, list)
}

struct Reader<'v, 'a> {
    vocabulary: &'v mut Vocabulary<'a>,
    for_results: bool,
    /// The lists being read, outermost first, and how many leaves each has had.
    lists: Vec<(Record<'a>, usize)>,
    count: usize,
    depth: usize,
    in_parts: bool,
}

impl<'a> Reader<'_, 'a> {
    fn list(&mut self, list: Record<'a>, user: Record<'a>) -> Result<Vec<Rule>, Diagnostic> {
        if let Some(start) = self.lists.iter().position(|(open, _)| *open == list) {
            let cycle = self.lists[start..].iter().map(|(open, _)| open.name());
            let cycle = cycle.chain([list.name()]).collect::<Vec<_>>().join(" -> ");
            return Err(user.error(format!("delegation goes round in a cycle: {cycle}")));
        }
        self.lists.push((list, 0));
        let rules = self.rules(list, "Rules")?;
        self.lists.pop();
        Ok(rules)
    }

    fn rules(&mut self, record: Record<'a>, field: &str) -> Result<Vec<Rule>, Diagnostic> {
        record.defs(field)?.into_iter().map(|rule| self.nested(rule, Self::rule)).collect()
    }

    /// Reads `record` one level deeper, within the limits.
    fn nested<T>(
        &mut self,
        record: Record<'a>,
        read: fn(&mut Self, Record<'a>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        self.count += 1;
        if self.count > MAX_RULES {
            let list = self.lists[0].0;
            return Err(list.error(format!(
                "`{list}` has more than {MAX_RULES} rules and conditions, with those it delegates to"
            )));
        }
        if self.depth == MAX_DEPTH {
            return Err(record.error(format!("rules nest more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let value = read(self, record)?;
        self.depth -= 1;
        Ok(value)
    }

    fn leaf(&mut self, record: Record<'a>, registers: Vec<u8>, shadows: Vec<u8>) -> LeafId {
        let list = self.lists.last_mut().expect("rules are read from inside a list");
        self.vocabulary.leaves.push(Leaf { record, place: *list, registers, shadows });
        list.1 += 1;
        LeafId(self.vocabulary.leaves.len() - 1)
    }

    fn ty(&self, record: Record, field: &str) -> Result<ValueType, Diagnostic> {
        let pointer_size = self.vocabulary.pointer_size;
        match ValueType::read(record.def(field)?, record, pointer_size)? {
            ValueType::Aggregate => Err(record.error("a value cannot be turned into `aggregate`")),
            ty => Ok(ty.stored(pointer_size)),
        }
    }

    fn rule(&mut self, record: Record<'a>) -> Result<Rule, Diagnostic> {
        let is = |class| record.is_a(class);
        Ok(if is("CCIf") {
            let condition = self.nested(record.def("When")?, Self::condition)?;
            Rule::If(condition, Box::new(self.nested(record.def("Then")?, Self::rule)?))
        } else if is("CCGroup") {
            Rule::Group(self.rules(record, "Rules")?)
        } else if is("CCDelegateTo") {
            Rule::Delegate(self.list(record.def("Other")?, record)?)
        } else if is("CCAssignToReg") {
            self.register_rule(record)?
        } else if is("CCAssignToStack") || is("CCPassByVal") {
            self.stack_rule(record)?
        } else if is("CCConversion") {
            self.conversion(record)?
        } else if is("CCSplitInto") {
            let half = self.ty(record, "Half")?;
            if !half.is_integer() {
                return Err(record.error("the halves of a split value must be integers"));
            }
            Rule::Split { half, rules: self.part_rules(record)? }
        } else if is("CCFlatten") {
            Rule::Flatten(self.part_rules(record)?)
        } else if is("CCAlignToRegPair") {
            Rule::AlignToPair(self.leaf(record, registers(record, "Registers")?, Vec::new()))
        } else if is("CCDiscard") {
            self.whole_values_only(record, "CCIgnore")?;
            Rule::Ignore(self.leaf(record, Vec::new(), Vec::new()))
        } else if is("CCCustom") {
            self.custom(record)?
        } else {
            return Err(record
                .error(format!("`{record}` is no kind of rule that the generator knows"))
                .help("derive it from one of the `CCAction` classes in conventions/classes.td"));
        })
    }

    fn whole_values_only(&self, record: Record, what: &str) -> Result<(), Diagnostic> {
        if !self.in_parts {
            return Ok(());
        }
        Err(record.error(format!("`{what}` cannot apply to a half or a field of a value")))
    }

    fn part_rules(&mut self, record: Record<'a>) -> Result<Vec<Rule>, Diagnostic> {
        if self.in_parts {
            return Err(record.error("a half or a field cannot be cut again").note(
                "a value has at most two pieces; pass larger ones indirectly or on the stack",
            ));
        }
        self.in_parts = true;
        let rules = self.rules(record, "Rules")?;
        self.in_parts = false;
        Ok(rules)
    }

    fn register_rule(&mut self, record: Record<'a>) -> Result<Rule, Diagnostic> {
        let list = registers(record, "Registers")?;
        let mut shadows = Vec::new();
        if record.is_a("CCAssignToRegWithShadow") {
            shadows = registers(record, "Shadows")?;
            if shadows.len() != list.len() {
                let (found, wanted) = (shadows.len(), list.len());
                return Err(record
                    .error(format!("the shadow list has length {found}, but must have {wanted}"))
                    .help("give one shadow for each register; a register may shadow itself"));
            }
        }
        if list.iter().any(|&register| (register < FIRST_FLOAT) != (list[0] < FIRST_FLOAT)) {
            return Err(record
                .error("one rule cannot assign both integer and float registers")
                .help("write a rule for each"));
        }
        Ok(Rule::Register(self.leaf(record, list, shadows)))
    }

    fn stack_rule(&mut self, record: Record<'a>) -> Result<Rule, Diagnostic> {
        if self.for_results {
            return Err(record
                .error("a result cannot go on the stack")
                .help("use `CCPassIndirect`, which stores it through a hidden pointer"));
        }
        let by_value = record.is_a("CCPassByVal");
        let size = bytes(record, "Size", MAX_ALIGN, by_value)?;
        let align = bytes(record, "Align", MAX_ALIGN, true)?;
        let shadowed = record.is_a("CCAssignToStackWithShadow");
        let shadows = if shadowed { registers(record, "Shadows")? } else { Vec::new() };
        let leaf = self.leaf(record, Vec::new(), shadows);
        Ok(if by_value {
            Rule::ByValue { leaf, size, align }
        } else {
            Rule::Stack { leaf, size, align }
        })
    }

    fn conversion(&mut self, record: Record<'a>) -> Result<Rule, Diagnostic> {
        let to = self.ty(record, "To")?;
        let kinds = [
            ("CCPromoteToType", Conversion::Promote),
            ("CCPromoteToUpperBitsInType", Conversion::PromoteUpper),
            ("CCSignExtendToType", Conversion::SignExtend),
            ("CCBitConvertToType", Conversion::BitCast),
            ("CCPassIndirect", Conversion::Indirect),
        ];
        let Some(&(class, kind)) = kinds.iter().find(|(class, _)| record.is_a(class)) else {
            return Err(record.error(format!("`{record}` does not say how to convert")));
        };
        match kind {
            Conversion::PromoteUpper | Conversion::SignExtend if to.is_float() => {
                return Err(record.error(format!("`{class}` cannot promote to a float")));
            }
            Conversion::Indirect if to != ValueType::Ptr.stored(self.vocabulary.pointer_size) => {
                return Err(record
                    .error("`CCPassIndirect` takes the type of an address")
                    .help("write `CCPassIndirect<iPTR>`"));
            }
            Conversion::Indirect => self.whole_values_only(record, class)?,
            _ => {}
        }
        Ok(Rule::Convert(self.leaf(record, Vec::new(), Vec::new()), kind, to))
    }

    fn custom(&mut self, record: Record<'a>) -> Result<Rule, Diagnostic> {
        let outcomes = self.rules(record, "Outcomes")?;
        if !(1..=MAX_OUTCOMES).contains(&outcomes.len()) {
            return Err(record.error(format!("`CCCustom` needs 1 to {MAX_OUTCOMES} outcomes")));
        }
        let asked = (record.string("Name")?, outcomes.len());
        let question = intern(&mut self.vocabulary.questions, asked);
        if question == MAX_QUESTIONS {
            let message = format!("a convention can have at most {MAX_QUESTIONS} `CCCustom` names");
            return Err(record.error(message));
        }
        Ok(Rule::Custom { question, outcomes })
    }

    fn condition(&mut self, record: Record<'a>) -> Result<Condition, Diagnostic> {
        let is = |class| record.is_a(class);
        let pointer_size = self.vocabulary.pointer_size;
        let types = || -> Result<Vec<_>, Diagnostic> {
            let types = record.defs("Types")?.into_iter();
            types.map(|ty| ValueType::read(ty, record, pointer_size)).collect()
        };
        Ok(if is("CCType") {
            Condition::Type(types()?)
        } else if is("CCHasField") {
            Condition::HasField(types()?)
        } else if is("CCSizeAtMost") {
            Condition::SizeAtMost(bytes(record, "Bytes", EXACT_SIZES, false)?)
        } else if is("CCAlignAtLeast") {
            Condition::AlignAtLeast(bytes(record, "Bytes", MAX_ALIGN, true)?)
        } else if is("CCNot") {
            Condition::Not(Box::new(self.nested(record.def("Negated")?, Self::condition)?))
        } else if is("CCAllOf") || is("CCAnyOf") {
            let terms = record.defs("Terms")?.into_iter();
            let terms = terms.map(|term| self.nested(term, Self::condition));
            let terms = terms.collect::<Result<_, _>>()?;
            if is("CCAllOf") { Condition::AllOf(terms) } else { Condition::AnyOf(terms) }
        } else if is("CCFeature") {
            let index = intern(&mut self.vocabulary.predicates, record.def("Wanted")?);
            if index == MAX_PREDICATES {
                let message =
                    format!("a convention can ask about at most {MAX_PREDICATES} features");
                return Err(record.error(message).help("join them in one `Predicate`"));
            }
            Condition::Context(index + 1)
        } else {
            Condition::Flag(match record.name() {
                "CCVarArg" => return Ok(Condition::Context(0)),
                "CCSExt" => Flag::Signed,
                "CCZExt" => Flag::Unsigned,
                "CCInReg" => Flag::InRegister,
                "CCNest" => Flag::Nest,
                "CCByVal" => Flag::ByValue,
                "CCSRet" => Flag::StructReturn,
                "CCSplit" => Flag::Split,
                "CCUnnamed" => Flag::Unnamed,
                _ => {
                    let message = format!("`{record}` is no condition that the generator knows");
                    return Err(record.error(message));
                }
            })
        })
    }
}

/// The index of `item` in the short list `items`, to which it is added if it is new.
pub(super) fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
