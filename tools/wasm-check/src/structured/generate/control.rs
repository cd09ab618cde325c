//! Blocks, loops and branches.

use super::body::{Body, COUNTERS};
use super::{Signature, USE_FUEL, join, statements};
use rvjit::Type::{self, I32};

/// Takes its parameters from the operand stack, and gives `None` where it does not apply.
type Construct = fn(&mut Body<'_>, &Signature) -> Option<String>;

const CONSTRUCTS: [Construct; 6] = [block, conditional, conditional, switch, while_loop, for_loop];
const HINTS: [&str; 2] =
    [r#"(@metadata.code.branch_hint "\00")"#, r#"(@metadata.code.branch_hint "\01")"#];

impl Body<'_> {
    /// Instructions after which the code is unreachable.
    pub fn leave(&mut self) -> String {
        let (depth, types) = self.target();
        let is_return = depth == self.labels.len() - 1;
        match self.callee(|results| results == types) {
            _ if self.takes_risk() => "unreachable".into(),
            Some(index) if is_return && self.one_in(2) => {
                statements::call(self, index, "return_call")
            }
            _ if self.one_in(2) => format!("{} br {depth}", self.values(&types)),
            _ => {
                let labels = self.labels.iter().rev().enumerate().take(depth + 1);
                let alike = labels.filter(|(_, it)| it.as_ref() == Some(&types));
                let depths: Vec<usize> = alike.map(|(depth, _)| depth).collect();
                join([self.values(&types), self.branch_table(&depths)])
            }
        }
    }

    /// The depth of a label and what it takes. It is seldom the function's, or little would run.
    fn target(&mut self) -> (usize, Vec<Type>) {
        let labels = self.labels.iter().rev().enumerate();
        let mut targets: Vec<_> =
            labels.filter_map(|(depth, it)| Some((depth, it.clone()?))).collect();
        if targets.len() > 1 && !self.one_in(12) {
            targets.pop();
        }
        self.pick(&targets)
    }

    fn branch_table(&mut self, depths: &[usize]) -> String {
        let most = self.pick(&[3, 7, 7, 20, 150]);
        let count = self.rng.usize(1..=most);
        let table = join((0..count).map(|_| self.pick(depths)));
        format!("{} i32.const {} i32.rem_u br_table {table}", self.value(I32), count + 1)
    }

    fn hint(&mut self) -> &'static str {
        if self.rng.f32() < self.plan.hint_chance { self.pick(&HINTS) } else { "" }
    }

    fn within(
        &mut self,
        label: Option<&[Type]>,
        inside: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.labels.push(label.map(Vec::from));
        let text = inside(self);
        self.labels.pop();
        text
    }

    fn within_loop(
        &mut self,
        label: Option<&[Type]>,
        inside: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.open_loops += 1;
        let text = self.within(label, inside);
        self.open_loops -= 1;
        text
    }

    /// Turns `params` into `results`, and may pass the first few straight through.
    fn arm(&mut self, params: &[Type], results: &[Type]) -> String {
        let common = params.iter().zip(results).take_while(|(a, b)| a == b).count();
        let kept = self.rng.usize(..=common);
        let mut parts = vec![self.consume(&params[kept..]), self.statements()];
        if self.one_in(8) {
            parts.push(self.leave());
        }
        parts.push(self.values(&results[kept..]));
        join(parts)
    }

    /// A loop with a known number of trips, whose counter may start below zero.
    fn counted(
        &mut self,
        signature: &Signature,
        inside: impl FnOnce(&mut Self, &str) -> String,
    ) -> Option<String> {
        let counter = COUNTERS.get(self.open_loops)?;
        let (start, step) = (self.rng.i32(-4..2) * 4, self.pick(&[1, 1, 4, 4, 8, -1, -4]));
        let end = start + step * self.rng.i32(1..9);
        let advance = format!("local.get {counter} i32.const {step} i32.add local.set {counter}");
        let mut parts = [self.within_loop(None, |body| inside(body, counter)), advance];
        if self.one_in(3) {
            parts.reverse();
        }
        let comparison = self.pick(&["ne", "ne", if step > 0 { "lt_s" } else { "gt_s" }]);
        let (trip, hint) = (join(parts), self.hint());
        let results = self.within(None, |body| body.arm(&signature.params, &signature.results));
        Some(format!(
            "i32.const {start} local.set {counter} loop {signature} {USE_FUEL} {trip}
             local.get {counter} i32.const {end} i32.{comparison} {hint} br_if 0 {results} end"
        ))
    }
}

pub fn construct(body: &mut Body<'_>, results: &[Type]) -> String {
    let choices = [body.types(3), results.into(), vec![], vec![], vec![], vec![]];
    let params = body.pick(&choices);
    // Most callers want one result or none, so further ones are added and used up here.
    let extra = if body.one_in(4) { body.types(4) } else { vec![] };
    let signature = Signature { params, results: [results, &extra].concat() };
    let (arguments, form) = (body.values(&signature.params), body.pick(&CONSTRUCTS));
    let text =
        form(body, &signature).unwrap_or_else(|| body.arm(&signature.params, &signature.results));
    join([arguments, text, body.consume(&extra)])
}

pub fn branch(body: &mut Body<'_>) -> Option<String> {
    let (depth, types) = (body.labels.len() > 1 || body.one_in(8)).then(|| body.target())?;
    let (values, condition, hint) = (body.values(&types), body.condition(), body.hint());
    Some(format!("{values} {condition} {hint} br_if {depth} {}", body.consume(&types)))
}

/// A loop simple enough for one guard to cover all its trips.
pub fn sweep(body: &mut Body<'_>) -> Option<String> {
    body.counted(&Signature::default(), |body, counter| {
        let (address, ty) = (body.swept_address(counter), body.ty());
        match body.one_in(2) {
            true => join([address, body.plain_value(ty), body.access(ty, "store")]),
            false => join([address, body.access(ty, "load"), body.consume(&[ty])]),
        }
    })
}

fn block(body: &mut Body<'_>, signature: &Signature) -> Option<String> {
    let Signature { params, results } = signature;
    let inside = body.within(Some(results), |body| body.arm(params, results));
    Some(format!("block {signature} {inside} end"))
}

fn conditional(body: &mut Body<'_>, signature: &Signature) -> Option<String> {
    let Signature { params, results } = signature;
    let (condition, hint) = (body.condition(), body.hint());
    let count = if params == results { body.rng.u8(1..=2) } else { 2 };
    let arms: Vec<_> =
        (0..count).map(|_| body.within(Some(results), |it| it.arm(params, results))).collect();
    Some(format!("{condition} {hint} if {signature} {} end", arms.join(" else ")))
}

/// As in C, a case falls into the next unless it leaves.
fn switch(body: &mut Body<'_>, signature: &Signature) -> Option<String> {
    let depths: Vec<usize> = (0..body.rng.usize(2..12)).collect();
    let cases = body.within(Some(&signature.results), |body| {
        let mut parts = vec![body.consume(&signature.params), "block ".repeat(depths.len())];
        body.labels.extend(depths.iter().map(|_| Some(vec![])));
        parts.push(body.branch_table(&depths));
        for _ in &depths {
            body.labels.pop();
            parts.extend(["end".into(), body.statement()]);
            parts.extend(body.one_in(2).then(|| body.leave()));
        }
        parts.push(body.values(&signature.results));
        join(parts)
    });
    Some(format!("block {signature} {cases} end"))
}

/// It counts down at the top, so any branch may go back there.
fn while_loop(body: &mut Body<'_>, signature: &Signature) -> Option<String> {
    let Signature { params, results } = signature;
    let (counter, trips) = (COUNTERS.get(body.open_loops)?, body.rng.u8(1..7));
    let (early, hint) = (join(results.iter().map(|&ty| body.plain_value(ty))), body.hint());
    let trip = body.within(Some(results), |body| {
        body.within_loop(Some(params), |body| {
            let trip = body.arm(params, params);
            if body.one_in(2) {
                return trip + " br 0";
            }
            let (condition, hint) = (body.condition(), body.hint());
            format!("{trip} {condition} {hint} br_if 0 {}", body.arm(params, results))
        })
    });
    Some(format!(
        "i32.const {trips} local.set {counter} block {signature} loop {signature} {USE_FUEL}
         local.get {counter} i32.const 1 i32.sub local.tee {counter} i32.const 0 i32.lt_s
         {hint} if {early} br 2 end {trip} end end"
    ))
}

fn for_loop(body: &mut Body<'_>, signature: &Signature) -> Option<String> {
    body.counted(signature, |body, _| body.arm(&signature.params, &signature.params))
}
