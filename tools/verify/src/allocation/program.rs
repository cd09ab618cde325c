//! Puts one function's trace in the order in which it runs, with each instruction's role.

use super::word::{Core, RD, Word};
use rvjit::trace::{Event, Intent, Piece, Site, Source, Step, Template};
use std::collections::{BTreeMap, BTreeSet};

/// What the code before the first step is written for.
static NO_STEP: Step = Step::NOTHING;

#[derive(Debug)]
pub enum Item<'a> {
    Begin,
    End,
    Label,
    /// An instruction of the allocator's own.
    Word(Word),
    /// The instructions of a pattern, and what the result's register must hold before them.
    Pattern(Vec<Word>, &'a [Template], Option<Source>),
    /// The instructions that make the step's value from nothing.
    Computed(Vec<Word>),
    Reads(u8, Source),
    Branch {
        word: Word,
        label: u32,
        is_steps_first: bool,
        test: Option<&'a Template>,
    },
    Jump(u32),
    /// These must be in place by now.
    Sends(Vec<(Site, Source)>),
    /// A call, a switch or the raising of a trap.
    Transfer {
        cases: Vec<u32>,
        word: Word,
    },
}

pub struct Program<'a> {
    pub items: Vec<(&'a Step, Item<'a>)>,
    /// The registers that the function must give back.
    pub saved: u64,
    /// The registers of its results.
    pub results: u64,
    pub variables: BTreeSet<u32>,
    /// The steps that receive half of an instruction's 64-bit result.
    pub halves: BTreeSet<u32>,
    /// The epilogue that each label outside the body stands for.
    pub exits: BTreeMap<u32, Vec<Word>>,
    labels: BTreeMap<u32, usize>,
}

/// Where `Program::new` has got to.
struct Cursor<'a> {
    step: &'a Step,
    first_branch: Option<usize>,
    sends: Vec<(Site, Source)>,
    open_asides: Vec<u32>,
    /// The ends of asides get labels of their own. No other has these low bits.
    next_aside: u32,
    switch: usize,
}

impl<'a> Program<'a> {
    /// `None` unless `events` start a function.
    pub fn new(events: &'a [Event], core: Core) -> Option<Self> {
        let [Event::Function { saved, exits, tail_calls }, events @ ..] = events else {
            return None;
        };
        let is_late = piece(events, Piece::LatePrologue).next().is_some();
        let early = if is_late { Piece::EarlyReturn } else { Piece::Return };
        let epilogue = |wanted| {
            let words = piece(events, wanted).filter_map(word_of);
            words.flat_map(|word| word.expanded(core.is_rv64)).collect()
        };
        let mut program = Self {
            items: Vec::new(),
            saved: *saved,
            results: 0,
            variables: BTreeSet::new(),
            halves: BTreeSet::new(),
            exits: exits
                .iter()
                .copied()
                .zip([Piece::Return, early, Piece::TailCall].map(epilogue))
                .chain(tail_calls.clone().map(|label| (label, epilogue(Piece::TailCall))))
                .collect(),
            labels: BTreeMap::new(),
        };
        let mut cursor = Cursor {
            step: &NO_STEP,
            first_branch: None,
            sends: Vec::new(),
            open_asides: Vec::new(),
            next_aside: 0xffff,
            switch: 0,
        };
        let mut events = in_running_order(events).into_iter().peekable();
        while let Some(event) = events.next() {
            let mut words = |most: usize| -> Vec<Word> {
                let next_word = || events.next_if(|event| matches!(event, Event::Word(_)));
                std::iter::from_fn(next_word).take(most).filter_map(word_of).collect()
            };
            match event {
                Event::Pattern(templates, tied) => {
                    let words = words(templates.len());
                    if words.iter().any(|word| word.pair_fields(core).contains(&RD)) {
                        program.halves.extend(receivers(cursor.step));
                    }
                    program.push(&cursor, Item::Pattern(words, templates, *tied));
                }
                Event::Computed => program.push(&cursor, Item::Computed(words(usize::MAX))),
                Event::Dispatch => {
                    let (&load, Intent::Switch(entry)) = (words(1).first()?, &cursor.step.intent)
                    else {
                        return None;
                    };
                    program.push(&cursor, Item::Reads(load.rs1(), *entry));
                    program.push(&cursor, Item::Word(load));
                    cursor.switch = program.items.len();
                }
                _ => program.add(event, &mut cursor, core),
            }
        }
        Some(program)
    }

    pub fn position(&self, label: u32) -> usize {
        self.labels[&label]
    }

    fn push(&mut self, cursor: &Cursor<'a>, item: Item<'a>) {
        self.items.push((cursor.step, item));
    }

    fn add(&mut self, event: &'a Event, cursor: &mut Cursor<'a>, core: Core) {
        match *event {
            Event::Step(ref step) => self.begin(step, cursor),
            Event::Word(word) => {
                for word in Word(word).expanded(core.is_rv64) {
                    if word.transfers_control() {
                        self.check_sends(cursor);
                        self.push(cursor, Item::Transfer { word, cases: Vec::new() });
                    } else {
                        self.push(cursor, Item::Word(word));
                    }
                }
            }
            Event::Reads(register, source) => self.push(cursor, Item::Reads(register, source)),
            Event::ComputedJump => cursor.switch = self.items.len(),
            Event::Label(label) => self.bind(label, cursor),
            Event::Jump(label) => {
                self.check_sends(cursor);
                self.push(cursor, Item::Jump(label));
            }
            Event::Branch(word, label) => {
                let is_steps_first = cursor.first_branch.is_none();
                cursor.first_branch.get_or_insert(self.items.len());
                self.push(
                    cursor,
                    Item::Branch { word: Word(word), label, is_steps_first, test: None },
                );
            }
            Event::Test(ref template) => {
                let branch = cursor.first_branch.expect("a test has a branch");
                if let Item::Branch { test, .. } = &mut self.items[branch].1 {
                    *test = Some(template);
                }
            }
            Event::Aside => {
                cursor.next_aside += 1 << 17;
                cursor.open_asides.push(cursor.next_aside);
                self.push(cursor, Item::Jump(cursor.next_aside));
            }
            Event::EndAside => {
                self.bind(cursor.open_asides.pop().expect("an aside is open"), cursor)
            }
            Event::Case(label) => {
                if let Item::Transfer { cases, .. } = &mut self.items[cursor.switch].1 {
                    cases.push(label);
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, step: &'a Step, cursor: &mut Cursor<'a>) {
        self.push(cursor, Item::End);
        if matches!(cursor.step.intent, Intent::Call(..)) {
            // Any that are left were for a call that was not needed.
            cursor.sends.clear();
        }
        (cursor.step, cursor.first_branch) = (step, None);
        match step.intent {
            Intent::Send(site, source) => {
                if let Source::Variable(variable) = source {
                    self.variables.insert(variable);
                }
                cursor.sends.push((site, source));
            }
            Intent::Get(variable) => drop(self.variables.insert(variable)),
            Intent::Return => self.results |= registers_of(&cursor.sends),
            _ => {}
        }
        self.push(cursor, Item::Begin);
    }

    fn bind(&mut self, label: u32, cursor: &Cursor<'a>) {
        self.labels.insert(label, self.items.len());
        self.push(cursor, Item::Label);
    }

    fn check_sends(&mut self, cursor: &mut Cursor<'a>) {
        if matches!(
            cursor.step.intent,
            Intent::Call(..) | Intent::TailCall(_) | Intent::Return | Intent::SideExit
        ) {
            let sends = std::mem::take(&mut cursor.sends);
            self.push(cursor, Item::Sends(sends));
        }
    }
}

/// The steps that take the low and the high half of the 64 bits that `step` makes.
pub fn receivers(step: &Step) -> [u32; 2] {
    [step.value + 1, step.value + 2]
}

fn registers_of(sends: &[(Site, Source)]) -> u64 {
    let bit = |site: &Site| if let Site::Register(register) = site { 1 << register } else { 0 };
    sends.iter().fold(0, |all, (site, _)| all | bit(site))
}

fn word_of(event: &Event) -> Option<Word> {
    if let Event::Word(word) = event { Some(Word(*word)) } else { None }
}

/// The events of one piece from its first instruction on.
fn piece(events: &[Event], wanted: Piece) -> impl Iterator<Item = &Event> {
    let mut pieces = events.split_inclusive(|event| matches!(event, Event::EndPiece(_)));
    let found =
        pieces.find(|piece| matches!(piece.last(), Some(&Event::EndPiece(it)) if it == wanted));
    found
        .unwrap_or_default()
        .iter()
        .rev()
        .filter(|it| !matches!(it, Event::Used(_) | Event::Dump(..)))
}

/// All but the epilogues.
fn in_running_order(events: &[Event]) -> Vec<&Event> {
    let mut ordered = Vec::new();
    for event in
        [Piece::Prologue, Piece::Body, Piece::Cold].into_iter().flat_map(|it| piece(events, it))
    {
        match event {
            Event::Gap => ordered.extend(piece(events, Piece::LatePrologue)),
            _ => ordered.push(event),
        }
    }
    ordered
}
