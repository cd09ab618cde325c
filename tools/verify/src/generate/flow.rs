//! The control flow of a random function: nested statements, then edges that break the nesting.
//!
//! Every cycle passes a test of a counter that only runs down, so every function ends.

use fastrand::Rng;

/// A counted loop, by the order in which loops begin.
pub type LoopId = usize;

/// How a block ends. Blocks are named by their position, and conditional exits fall through.
#[derive(Clone, Debug)]
pub enum Exit {
    FallThrough,
    Jump(usize),
    Branch(usize),
    /// The last target is the default, which is always forward.
    Switch(Vec<usize>),
    /// Sets the loop's counter.
    EnterLoop(LoopId),
    /// Counts down, and goes back unless the count has run out.
    Repeat(LoopId, usize),
    /// Counts down, and goes forward if the count has run out.
    LeaveLoop(LoopId, usize),
    /// Returns, traps or makes a tail call.
    Leave,
}

pub struct Flow {
    pub exits: Vec<Exit>,
    /// The nesting depth of each loop, from 1.
    pub loop_depths: Vec<usize>,
    /// Whether each block's jump or switch is a computed jump. Each of those may go where any does.
    pub computed: Vec<bool>,
}

impl Flow {
    pub fn random(rng: &mut Rng) -> Self {
        let mut flow = Self { exits: Vec::new(), loop_depths: Vec::new(), computed: Vec::new() };
        let mut budget = [0, 1, 2, 3, 4, 6, 10, 20][rng.usize(..8)];
        if rng.u8(..24) == 0 {
            flow.loop_nest(rng, 0);
        }
        while budget > 0 {
            flow.statement(rng, &mut budget, 0);
        }
        flow.exits.push(Exit::Leave);
        if rng.bool() {
            flow.add_gotos(rng);
        }
        let share = [0, 0, 0, 2, 4][rng.usize(..5)];
        let is_computed =
            |it: &Exit| matches!(it, Exit::Jump(_) | Exit::Switch(_)) && rng.u8(..4) < share;
        flow.computed = flow.exits.iter().map(is_computed).collect();
        flow
    }

    fn push(&mut self, exit: Exit) -> usize {
        self.exits.push(exit);
        self.exits.len() - 1
    }

    fn sequence(&mut self, rng: &mut Rng, budget: &mut u32, depth: usize) {
        while *budget > 0 && rng.bool() {
            self.statement(rng, budget, depth);
        }
    }

    fn statement(&mut self, rng: &mut Rng, budget: &mut u32, depth: usize) {
        *budget -= 1;
        match rng.u8(..10) {
            0..=2 => {
                let test = self.push(Exit::FallThrough);
                self.sequence(rng, budget, depth);
                self.push(if rng.u8(..6) == 0 { Exit::Leave } else { Exit::FallThrough });
                self.exits[test] = Exit::Branch(self.exits.len());
            }
            3 | 4 => {
                let test = self.push(Exit::FallThrough);
                let arms = self.arms(rng, budget, depth, 2);
                self.exits[test] = Exit::Branch(arms[1]);
            }
            5 => {
                let test = self.push(Exit::FallThrough);
                let count = rng.usize(1..5);
                let mut arms = self.arms(rng, budget, depth, count);
                arms.push(self.exits.len());
                let cases = [0, 1, 2, 3, 4, 5, 8, 40][rng.usize(..8)];
                self.exits[test] =
                    Exit::Switch((0..=cases).map(|_| arms[rng.usize(..arms.len())]).collect());
            }
            _ => self.counted_loop(rng, depth, |flow, rng| flow.sequence(rng, budget, depth + 1)),
        }
    }

    /// Alternatives that join afterwards. Returns the first block of each.
    fn arms(&mut self, rng: &mut Rng, budget: &mut u32, depth: usize, count: usize) -> Vec<usize> {
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for _ in 0..count {
            starts.push(self.exits.len());
            self.sequence(rng, budget, depth);
            ends.push(self.push(Exit::FallThrough));
        }
        for end in ends.into_iter().filter(|_| rng.u8(..5) != 0) {
            self.exits[end] = Exit::Jump(self.exits.len());
        }
        starts
    }

    fn counted_loop(
        &mut self,
        rng: &mut Rng,
        depth: usize,
        body: impl FnOnce(&mut Self, &mut Rng),
    ) {
        let id = self.loop_depths.len();
        self.loop_depths.push(depth + 1);
        let header = self.push(Exit::EnterLoop(id)) + 1;
        if rng.bool() {
            body(self, rng);
            self.push(Exit::Repeat(id, header));
        } else {
            self.push(Exit::FallThrough);
            body(self, rng);
            let latch = self.push(Exit::Jump(header));
            self.exits[header] = Exit::LeaveLoop(id, latch + 1);
        }
    }

    fn loop_nest(&mut self, rng: &mut Rng, depth: usize) {
        if depth < 4 || (depth < 20 && rng.u8(..6) != 0) {
            self.counted_loop(rng, depth, |flow, rng| flow.loop_nest(rng, depth + 1));
        }
    }

    /// Splits blocks with branches to anywhere, which makes most loops irreducible.
    fn add_gotos(&mut self, rng: &mut Rng) {
        for _ in 0..rng.usize(1..=self.exits.len().min(5)) {
            let at = rng.usize(..self.exits.len());
            for target in
                self.exits.iter_mut().flat_map(Exit::targets_mut).filter(|target| **target > at)
            {
                *target += 1;
            }
            let count = self.exits.len() + 1;
            let exit = match rng.u8(..5) {
                0 => Exit::Switch(
                    (0..rng.u8(1..6)).map(|_| rng.usize(1..count)).chain([at + 1]).collect(),
                ),
                _ => Exit::Branch(rng.usize(1..count)),
            };
            self.exits.insert(at, exit);
        }
    }

    /// Whether each block is the target of a branch.
    pub fn labelled(&self) -> Vec<bool> {
        let mut labelled = vec![false; self.exits.len()];
        self.exits.iter().flat_map(Exit::targets).for_each(|&target| labelled[target] = true);
        labelled
    }

    /// For each block, which blocks lie on every path to it. Only the entry counts for one that
    /// no path reaches.
    pub fn dominators(&self) -> Vec<Vec<bool>> {
        let count = self.exits.len();
        let mut dominators = vec![vec![false; count]; count];
        let reachable = self.reachable_without(count);
        for avoided in 1..count {
            let still = self.reachable_without(avoided);
            for (block, row) in dominators.iter_mut().enumerate() {
                row[avoided] = reachable[block] && !still[block];
            }
        }
        dominators.iter_mut().for_each(|row| row[0] = true);
        dominators
    }

    fn reachable_without(&self, avoided: usize) -> Vec<bool> {
        let mut reached = vec![false; self.exits.len()];
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if block != avoided && !std::mem::replace(&mut reached[block], true) {
                let exit = &self.exits[block];
                pending.extend(exit.targets());
                if self.computed[block] {
                    let all = self.exits.iter().zip(&self.computed).filter(|(_, is_it)| **is_it);
                    pending.extend(all.flat_map(|(exit, _)| exit.targets()));
                }
                if !matches!(exit, Exit::Jump(_) | Exit::Switch(_) | Exit::Leave) {
                    pending.push(block + 1);
                }
            }
        }
        reached
    }
}

impl Exit {
    fn targets(&self) -> &[usize] {
        match self {
            Self::Jump(to) | Self::Branch(to) | Self::Repeat(_, to) | Self::LeaveLoop(_, to) => {
                std::slice::from_ref(to)
            }
            Self::Switch(targets) => targets,
            Self::FallThrough | Self::EnterLoop(_) | Self::Leave => &[],
        }
    }

    fn targets_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Jump(to) | Self::Branch(to) | Self::Repeat(_, to) | Self::LeaveLoop(_, to) => {
                std::slice::from_mut(to)
            }
            Self::Switch(targets) => targets,
            Self::FallThrough | Self::EnterLoop(_) | Self::Leave => &mut [],
        }
    }
}
