//! The bang operators: their names and the operands that they take.

/// What an operand may be. `?` passes for any.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Any,
    Integer,
    String,
    List,
    Dag,
    Record,
    /// An index or a name, to pick an argument of a dag.
    Key,
    /// A string, a list or a dag.
    Sized,
    /// A list or a dag.
    Sequence,
    /// An integer or a list.
    Bound,
    /// The name of a new variable.
    Binder,
}

/// How many operands an operator takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    Exact,
    /// Those after this many may be left out.
    AtLeast(usize),
    /// Two or more; `!op(a, b, c)` means `!op(a, !op(b, c))`.
    Chain,
}

macro_rules! operators {
    ($($variant:ident $name:literal [$($operand:ident),*] $count:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) enum Operator {
            $($variant,)*
        }

        impl Operator {
            pub const ALL: &[Operator] = &[$(Operator::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Operator::$variant => $name,)*
                }
            }

            pub fn operands(self) -> (&'static [Operand], Count) {
                use Count::*;
                match self {
                    $(Operator::$variant => (&[$(Operand::$operand),*], $count),)*
                }
            }
        }
    };
}

operators! {
    Add "!add" [Integer, Integer] Chain;
    And "!and" [Integer, Integer] Chain;
    Cast "!cast" [Any] Exact;
    Con "!con" [Dag, Dag] Chain;
    Cond "!cond" [Integer, Any] Exact;
    Dag "!dag" [Record, List, List] Exact;
    Div "!div" [Integer, Integer] Exact;
    Empty "!empty" [Sized] Exact;
    Eq "!eq" [Any, Any] Exact;
    Exists "!exists" [String] Exact;
    Filter "!filter" [Binder, List, Integer] Exact;
    Find "!find" [String, String, Integer] AtLeast(2);
    Foldl "!foldl" [Any, List, Binder, Binder, Any] Exact;
    Foreach "!foreach" [Binder, Sequence, Any] Exact;
    Ge "!ge" [Key, Key] Exact;
    GetDagArg "!getdagarg" [Dag, Key] Exact;
    GetDagName "!getdagname" [Dag, Integer] Exact;
    GetDagOp "!getdagop" [Dag] Exact;
    GetDagOpName "!getdagopname" [Dag] Exact;
    Gt "!gt" [Key, Key] Exact;
    Head "!head" [List] Exact;
    If "!if" [Integer, Any, Any] Exact;
    Initialized "!initialized" [Any] Exact;
    Instances "!instances" [String] AtLeast(0);
    Interleave "!interleave" [List, String] Exact;
    IsA "!isa" [Any] Exact;
    Le "!le" [Key, Key] Exact;
    ListConcat "!listconcat" [List, List] Chain;
    ListFlatten "!listflatten" [List] Exact;
    ListRemove "!listremove" [List, List] Exact;
    ListSplat "!listsplat" [Any, Integer] Exact;
    LogTwo "!logtwo" [Integer] Exact;
    Lt "!lt" [Key, Key] Exact;
    Match "!match" [String, String] Exact;
    Mul "!mul" [Integer, Integer] Chain;
    Ne "!ne" [Any, Any] Exact;
    Not "!not" [Integer] Exact;
    Or "!or" [Integer, Integer] Chain;
    Range "!range" [Bound, Integer, Integer] AtLeast(1);
    Repr "!repr" [Any] Exact;
    SetDagArg "!setdagarg" [Dag, Key, Any] Exact;
    SetDagName "!setdagname" [Dag, Key, String] Exact;
    SetDagOp "!setdagop" [Dag, Record] Exact;
    SetDagOpName "!setdagopname" [Dag, String] Exact;
    Shl "!shl" [Integer, Integer] Exact;
    Size "!size" [Sized] Exact;
    Sra "!sra" [Integer, Integer] Exact;
    Srl "!srl" [Integer, Integer] Exact;
    StrConcat "!strconcat" [String, String] Chain;
    Sub "!sub" [Integer, Integer] Exact;
    Subst "!subst" [Any, Any, Any] Exact;
    Substr "!substr" [String, Integer, Integer] AtLeast(2);
    Tail "!tail" [List] Exact;
    ToLower "!tolower" [String] Exact;
    ToUpper "!toupper" [String] Exact;
    Xor "!xor" [Integer, Integer] Chain;
    // These three are written as suffixes: `list[i]`, `list[i, j]` and `list[i...j]`.
    Element "[]" [List, Integer] Exact;
    Slice "[,]" [List, List] Exact;
    Through "..." [Integer, Integer] Exact;
}

impl Operator {
    pub fn named(name: &str) -> Option<Operator> {
        Operator::ALL.iter().copied().find(|operator| operator.name() == name)
    }

    /// The positions of the operands that name new variables.
    pub fn binders(self) -> &'static [usize] {
        match self {
            Operator::Foreach | Operator::Filter => &[0],
            Operator::Foldl => &[2, 3],
            _ => &[],
        }
    }

    /// Whether `<type>` must follow the name.
    pub fn needs_type(self) -> bool {
        use Operator::*;
        matches!(self, Cast | Exists | GetDagArg | Instances | IsA)
    }

    /// Whether the result can change when more records are defined.
    pub fn looks_up_records(self) -> bool {
        matches!(self, Operator::Cast | Operator::Exists | Operator::Instances)
    }
}
