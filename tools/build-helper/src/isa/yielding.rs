//! What rvjit has gained since its first release gives way to a user's spec, which may be older.
//!
//! An extension gives way as a whole: it stays in the model, so that our own records still make
//! sense, but is never built. The user then has the machine that their spec was written for.

use std::collections::BTreeSet;

use super::proofs::shared_word;
use super::{Condition, FeatureSet, Isa, OperandType, Term, ones};
use crate::rust::Ident;
use crate::tablegen::Record;

/// The features of release 0.1.0. A clash with one of these has always been a mistake. The list
/// never grows, so a new mnemonic or CSR needs a feature that is not in it.
const FIRST_FEATURES: &str = "64bit e zicsr zifencei zicntr zihpm zicond zihintpause zihintntl \
    zicbom zicbop zicboz zmmul m zaamo zalrsc a zabha zacas zawrs f d zfhmin zfh zca c zcf zcd zcb \
    zcmp zba zbb zbc zbs b zbkb zbkc zbkx zknd zkne zknh zksed zksh zkn zks zp052b zp053b zp054b \
    zp095b zbpbo";

/// A name in assembly, and the targets that have it.
struct Name<'i, 'a> {
    /// Two spellings clash if they give the same Rust name.
    key: Option<Ident>,
    record: Record<'a>,
    condition: &'i Condition,
}

impl<'i, 'a> Name<'i, 'a> {
    fn new(spelling: &str, record: Record<'a>, condition: &'i Condition) -> Self {
        Name { key: Ident::snake_case(spelling, record).ok(), record, condition }
    }
}

fn required_anywhere(condition: &Condition) -> FeatureSet {
    condition.terms.iter().fold(0, |all, term| all | term.required)
}

fn required_everywhere(condition: &Condition) -> FeatureSet {
    condition.terms.iter().map(|term| term.required).reduce(|a, b| a & b).unwrap_or(0)
}

/// What the targets need that have a name of ours which the user has too.
fn features_of_shared_names(names: &[Name]) -> FeatureSet {
    let (users, ours): (Vec<_>, Vec<_>) = names.iter().partition(|name| name.record.is_users());
    let taken: BTreeSet<_> = users.iter().map(|name| &name.key).collect();
    let shared = ours.iter().filter(|name| taken.contains(&name.key));
    shared.fold(0, |all, name| all | required_anywhere(name.condition))
}

impl<'a> Isa<'a> {
    /// Our features that the first release lacked.
    pub fn later_features(&self) -> FeatureSet {
        let first = self.features_where(|feature| {
            !feature.record.is_users() && FIRST_FEATURES.split(' ').any(|it| it == feature.isa_name)
        });
        self.features_where(|feature| !feature.record.is_users()) & !first
    }

    /// `condition` on the targets that have no feature which gave way.
    pub(super) fn without_yielded(&self, condition: &Condition) -> Condition {
        condition.and(&Condition::new([Term { required: 0, forbidden: self.yielded }]))
    }

    /// Whether only a feature that gave way could make `condition` hold.
    pub(super) fn has_yielded(&self, condition: &Condition) -> bool {
        !condition.terms.is_empty() && self.without_yielded(condition).terms.is_empty()
    }

    pub(super) fn yield_to_user(&mut self) {
        let clashing = self.features_with_users_names()
            | features_of_shared_names(&self.mnemonics(&Condition::always()))
            | features_of_shared_names(&self.csr_names())
            | self.features_with_users_encodings();
        let clashing = clashing & self.later_features() & !self.features_that_user_needs();
        let implying = |&index: &u32| self.with_implied(1 << index) & clashing != 0;
        self.yielded = ones(self.later_features()).filter(implying).map(|index| 1 << index).sum();
        self.built &= !self.yielded;

        // No target has both, so the rules of one cannot be in the way of the other's.
        let users = self.features_where(|feature| feature.record.is_users());
        let apart = Condition::new([Term { required: 0, forbidden: users }]);
        for index in ones(self.yielded) {
            let feature = &mut self.features[index as usize];
            feature.requires = feature.requires.and(&apart);
        }
        self.satisfiable.get_mut().clear();
        self.yield_keyword_types();
        self.yield_lent_aliases();
    }

    /// Our multiclasses gain aliases, which a user who derives from one may have written already.
    fn yield_lent_aliases(&mut self) {
        let ours = self.aliases.iter().filter(|alias| !alias.record.is_users());
        let our_files: BTreeSet<_> =
            ours.map(|it| it.record.location().path().to_owned()).collect();
        let users = self.aliases.iter().filter(|alias| alias.record.is_users());
        let (lent, written): (Vec<_>, Vec<_>) =
            users.partition(|alias| our_files.contains(alias.record.location().path()));
        let repeated = lent.iter().filter(|lent| {
            written
                .iter()
                .any(|it| it.mnemonic == lent.mnemonic && it.instruction == lent.instruction)
        });
        let repeated: BTreeSet<_> = repeated.map(|alias| alias.record).collect();
        self.aliases.retain(|alias| !repeated.contains(&alias.record));
    }

    /// A spec that builds on a feature knows of it, so a clash with that is a mistake.
    fn features_that_user_needs(&self) -> FeatureSet {
        let conditions = (self.instructions.iter().map(|it| (it.record, &it.condition)))
            .chain(self.aliases.iter().map(|it| (it.record, &it.condition)))
            .chain(self.csrs.iter().map(|it| (it.record, &it.condition)))
            .chain(self.features.iter().map(|it| (it.record, &it.requires)))
            .map(|(record, condition)| (record, required_everywhere(condition)));
        let needed = conditions
            .chain(self.features.iter().map(|it| (it.record, it.implies)))
            .chain(self.presets.iter().map(|it| (it.record, it.features)))
            .filter(|(record, _)| record.is_users());
        self.with_implied(needed.fold(0, |all, (_, features)| all | features))
    }

    fn features_with_users_names(&self) -> FeatureSet {
        let users = || self.features.iter().filter(|feature| feature.record.is_users());
        self.features_where(|feature| users().any(|theirs| theirs.variant == feature.variant))
    }

    fn mnemonics<'i>(&'i self, always: &'i Condition) -> Vec<Name<'i, 'a>> {
        (self.instructions.iter().map(|it| Name::new(it.mnemonic, it.record, &it.condition)))
            .chain(self.aliases.iter().map(|it| Name::new(it.mnemonic, it.record, &it.condition)))
            .chain(self.mnemonic_aliases.iter().map(|it| Name::new(it.from, it.record, always)))
            .collect()
    }

    fn csr_names(&self) -> Vec<Name<'_, 'a>> {
        let names = self.csrs.iter().flat_map(|csr| {
            csr.names.iter().map(|name| Name::new(name, csr.record, &csr.condition))
        });
        names.collect()
    }

    fn features_with_users_encodings(&self) -> FeatureSet {
        let (users, ours): (Vec<_>, Vec<_>) =
            self.instructions.iter().partition(|instruction| instruction.record.is_users());
        let overlapped = ours.iter().filter(|our| {
            users.iter().any(|their| {
                !their.special_case_of.contains(&our.record)
                    && shared_word(self, our, their).is_some()
            })
        });
        overlapped.fold(0, |all, our| all | required_anywhere(&our.condition))
    }

    /// Renames the enum of a keyword that only later extensions take, if the user has its name.
    fn yield_keyword_types(&mut self) {
        let later = self.later_features();
        for index in 0..self.keywords.len() {
            let ours = &self.keywords[index];
            let is_taken = (self.keywords.iter()).any(|it| {
                it.record.is_users() && it.rust_type == ours.rust_type && it.names != ours.names
            });
            let takers = self.instructions.iter().filter(|instruction| {
                instruction.operands.iter().any(|it| it.ty == OperandType::Keyword(index))
            });
            let mut needs = takers.map(|it| required_everywhere(&it.condition));
            if is_taken && !ours.record.is_users() && needs.all(|needed| needed & later != 0) {
                let renamed = Ident::new(&format!("Standard{}", ours.rust_type), ours.record);
                self.keywords[index].rust_type = renamed.unwrap_or_else(|_| ours.rust_type.clone());
            }
        }
    }
}
