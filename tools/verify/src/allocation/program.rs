//! Puts one function's trace in the order in which it runs, with each instruction's role.

use super::word::Word;
use rvjit::trace::{Event, Exit, Intent, Site, Source, Step};
use std::collections::{BTreeMap, BTreeSet};

/// What the code before the first step is written for.
static NO_STEP: Step = Step::NOTHING;

#[derive(Debug)]
pub enum Item {
    Begin,
    End,
    Label,
    /// An instruction of the allocator's own.
    Word(Word),
    /// The instructions that compute the step's value.
    Pattern(Vec<Word>),
    Branch {
        word: Word,
        /// There is none for a trap, which does not come back.
        label: Option<u32>,
        is_steps_test: bool,
    },
    Jump(u32),
    /// These must be in place by now.
    Sends(Vec<(Site, Source)>),
    /// A call, a return or a computed jump. `results` are the registers that were sent to.
    Transfer {
        word: Word,
        results: u64,
        cases: Vec<u32>,
    },
}

pub struct Program<'a> {
    pub items: Vec<(&'a Step, Item)>,
    /// The registers that the function must give back.
    pub saved: u64,
    pub variables: BTreeSet<u32>,
    labels: BTreeMap<u32, usize>,
}

/// Where `Program::new` has got to.
struct Cursor<'a> {
    step: &'a Step,
    /// Whether the step is yet to branch.
    is_untested: bool,
    sends: Vec<(Site, Source)>,
    /// The registers of the sends that were checked last.
    sent: u64,
    open_skips: Vec<u32>,
    /// Skips get labels from the top down.
    last_skip: u32,
    switch: usize,
}

impl<'a> Program<'a> {
    /// `None` unless `events` start a function.
    pub fn new(events: &'a [Event], is_rv64: bool) -> Option<Self> {
        let [Event::Function(saved), events @ ..] = events else { return None };
        let mut program = Self {
            items: Vec::new(),
            saved: *saved,
            variables: BTreeSet::new(),
            labels: BTreeMap::new(),
        };
        let mut cursor = Cursor {
            step: &NO_STEP,
            is_untested: false,
            sends: Vec::new(),
            sent: 0,
            open_skips: Vec::new(),
            last_skip: u32::MAX,
            switch: 0,
        };
        let mut events = in_running_order(events).into_iter().peekable();
        while let Some(event) = events.next() {
            let mut words = |most: usize| -> Vec<Word> {
                let next_word =
                    || events.next_if(|event| matches!(event, Event::Word(_) | Event::Aside(_)));
                let words = std::iter::from_fn(next_word).take(most);
                words
                    .filter_map(|event| {
                        let (Event::Word(word) | Event::Aside(word)) = event else { return None };
                        Some(Word(*word))
                    })
                    .collect()
            };
            let item = match *event {
                Event::Step(ref step) => {
                    program.items.push((cursor.step, Item::End));
                    program.begin(step, &mut cursor)
                }
                Event::Pattern => match &cursor.step.intent {
                    Intent::Pattern(templates, _) => Item::Pattern(words(templates.len())),
                    Intent::Compute => Item::Pattern(words(usize::MAX)),
                    _ => continue,
                },
                Event::Word(word) => {
                    for word in Word(word).expanded(is_rv64) {
                        let item = if word.transfers_control() {
                            program.transfer(word, &mut cursor)
                        } else {
                            Item::Word(word)
                        };
                        program.items.push((cursor.step, item));
                    }
                    continue;
                }
                Event::Label(label) => program.bind(label),
                Event::Branch(word, label) if Word(word).transfers_control() => Item::Jump(label),
                Event::Branch(word, label) => cursor.branch(Word(word), Some(label)),
                Event::Trap(word) => cursor.branch(Word(word), None),
                Event::Skip(word) => {
                    cursor.last_skip -= 1;
                    cursor.open_skips.push(cursor.last_skip);
                    cursor.branch(Word(word), Some(cursor.last_skip))
                }
                Event::EndSkip => program.bind(cursor.open_skips.pop()?),
                Event::Case(label) => {
                    if let (_, Item::Transfer { cases, .. }) = &mut program.items[cursor.switch] {
                        cases.push(label);
                    }
                    continue;
                }
                _ => continue,
            };
            program.items.push((cursor.step, item));
        }
        Some(program)
    }

    pub fn position(&self, label: u32) -> usize {
        self.labels[&label]
    }

    fn begin(&mut self, step: &'a Step, cursor: &mut Cursor<'a>) -> Item {
        if matches!(cursor.step.intent, Intent::Call(..)) {
            // Any that are left were for a call that was not needed.
            cursor.sends.clear();
        }
        (cursor.step, cursor.is_untested, cursor.sent) = (step, true, 0);
        match step.intent {
            Intent::Send(site, source) => cursor.sends.push((site, source)),
            Intent::Get(variable) => drop(self.variables.insert(variable)),
            _ => {}
        }
        Item::Begin
    }

    fn bind(&mut self, label: u32) -> Item {
        self.labels.insert(label, self.items.len());
        Item::Label
    }

    fn check_sends(&mut self, cursor: &mut Cursor<'a>) {
        if matches!(cursor.step.intent, Intent::Call(..) | Intent::Leave(_)) {
            for (site, _) in &cursor.sends {
                cursor.sent |= if let Site::Register(register) = site { 1 << register } else { 0 };
            }
            self.items.push((cursor.step, Item::Sends(std::mem::take(&mut cursor.sends))));
        }
    }

    fn transfer(&mut self, word: Word, cursor: &mut Cursor<'a>) -> Item {
        self.check_sends(cursor);
        cursor.switch = if matches!(cursor.step.intent, Intent::Switch(_)) {
            self.items.len()
        } else {
            cursor.switch
        };
        Item::Transfer { word, results: cursor.sent, cases: Vec::new() }
    }
}

impl Cursor<'_> {
    fn branch(&mut self, word: Word, label: Option<u32>) -> Item {
        Item::Branch { word, label, is_steps_test: std::mem::take(&mut self.is_untested) }
    }
}

/// The events of the body from its first instruction on, with an epilogue in place of each jump to it.
fn in_running_order(events: &[Event]) -> Vec<&Event> {
    let pieces = || events.split_inclusive(|event| matches!(event, Event::EndPiece(_)));
    let piece = |wanted| {
        let is_it =
            |piece: &&[Event]| matches!(piece.last(), Some(&Event::EndPiece(it)) if it == wanted);
        pieces().find(is_it).unwrap_or_default().iter().rev()
    };
    let (mut ordered, mut body) = (Vec::new(), piece(None));
    while let Some(event) = body.next() {
        match event {
            Event::Epilogue(Exit::Return) => {
                ordered.extend(piece(Some(Exit::Return)).chain(piece(Some(Exit::EarlyReturn))))
            }
            &Event::Epilogue(exit) => ordered.extend(piece(Some(exit))),
            Event::Aside(_) => {
                ordered.push(event);
                body.find(|event| matches!(event, Event::EndAside));
            }
            Event::Used(_) => {}
            _ => ordered.push(event),
        }
    }
    ordered
}
