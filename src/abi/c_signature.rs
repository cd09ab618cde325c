//! Places any C signature: classify a type, then take one table step.

use super::placer::context;
use super::table::{COLUMN, Classifier, Cut, Extension, Node, Step, Tables};
use super::{CType, Convention, Fit, Flag, Location, Piece, PlaceError, Placer};
use super::{Position, ValueType};
use crate::isa::Target;

/// The most bytes that one value, or all stack arguments together, may take.
const MAX_BYTES: u32 = i32::MAX as u32;

/// Sizes up to this are told apart. Above it, only the remainder by 16 is.
const EXACT_SIZES: u32 = 32;

/// Answers a convention's `CCCustom` rules: gives the index of one of the outcomes that the spec
/// declares, or `None` to go on to the next rule. It may be asked more than once about a value,
/// and must answer the same each time.
pub type Chooser = fn(&Question<'_>) -> Option<u8>;

/// What a [`Chooser`] is asked.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Question<'a> {
    /// The name of the `CCCustom` rule.
    pub name: &'static str,
    /// How many outcomes it declares. A larger answer counts as `None`.
    pub outcomes: u8,
    /// The value being placed. A hidden return pointer is `Result(0)`.
    pub position: Position,
    /// Its type.
    pub ty: &'a CType,
    /// Whether it comes after the `...`.
    pub unnamed: bool,
}

/// The type of a C function or, if it is variadic, of one call to it.
///
/// ```
/// use rvjit::abi::{CSignature, CType, Convention, Location};
/// use rvjit::Reg;
///
/// // printf(format, 1.0): the double goes in an aligned pair.
/// let printf = CSignature::new(&[CType::PTR, CType::F64], Some(&CType::I32)).variadic(1);
/// let target = "rv32imac".parse()?;
/// let double = printf.layout(Convention::ILP32, &target)?.last().unwrap()?;
/// assert_eq!(double[0].location, Location::Reg(Reg::A2));
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CSignature<'a> {
    params: &'a [CType],
    result: Option<&'a CType>,
    named: Option<usize>,
    chooser: Option<Chooser>,
}

impl<'a> CSignature<'a> {
    /// A function that is not variadic. A `result` of `None` is `void`.
    pub const fn new(params: &'a [CType], result: Option<&'a CType>) -> Self {
        CSignature { params, result, named: None, chooser: None }
    }

    /// Makes the function variadic, with `...` after the first `named` parameters.
    ///
    /// The rest are passed as they are typed, so give the types that C promotes them to.
    #[must_use]
    pub const fn variadic(mut self, named: usize) -> Self {
        self.named = Some(named);
        self
    }

    /// Supplies the function that answers the convention's `CCCustom` rules.
    /// Without one, they assign nothing.
    #[must_use]
    pub const fn with_chooser(mut self, chooser: Chooser) -> Self {
        self.chooser = Some(chooser);
        self
    }

    /// The types of the parameters, the unnamed ones included.
    pub const fn params(&self) -> &'a [CType] {
        self.params
    }

    /// The type of the result, unless it is `void`.
    pub const fn result(&self) -> Option<&'a CType> {
        self.result
    }

    /// How many parameters come before the `...`, if there is one.
    pub const fn named(&self) -> Option<usize> {
        self.named
    }

    /// Gives `put` bytes that no other signature gives, nor starts with.
    pub(crate) fn describe(&self, pointer_size: u32, put: &mut dyn FnMut(u8)) {
        const VARIADIC: u8 = 0xfd;
        const ARROW: u8 = 0xfe;
        const END: u8 = 0xff;
        for (index, ty) in self.params.iter().enumerate() {
            if self.named == Some(index) {
                put(VARIADIC);
            }
            ty.describe(pointer_size, put);
        }
        if self.named.is_some_and(|named| named >= self.params.len()) {
            put(VARIADIC);
        }
        if let Some(ty) = self.result {
            put(ARROW);
            ty.describe(pointer_size, put);
        }
        put(END);
    }

    /// Places the result, and gives an iterator that places the arguments.
    pub fn layout(
        &self,
        convention: Convention,
        target: &Target,
    ) -> Result<CLayout<'a>, PlaceError> {
        let extension = convention.extension();
        self.layout_in(convention.0, extension, context(convention.0, target))
    }

    pub(super) fn layout_in(
        &self,
        tables: &'static Tables,
        extension: Option<&'static Extension>,
        context: usize,
    ) -> Result<CLayout<'a>, PlaceError> {
        let context = context | usize::from(self.named.is_some());
        let start = |automaton, classifier| CPlacer {
            placer: Placer::start(automaton, context),
            classifier,
            questions: extension.map_or(&[], |extension| extension.questions),
            chooser: self.chooser,
            pointer_size: tables.pointer_size.into(),
        };
        let mut arguments = start(&tables.arguments, extension.map(|all| &all.arguments));
        let mut result = Pieces::NONE;
        if let Some(ty) = self.result {
            let mut results = start(&tables.results, extension.map(|all| &all.results));
            result = match results.place(ty, Position::Result(0), false)? {
                Some(pieces) => pieces,
                None => arguments.place_hidden_pointer(ty)?,
            };
        }
        let named = self.named.unwrap_or(usize::MAX);
        Ok(CLayout { arguments, result, params: self.params, named, next: 0 })
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for CSignature<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        let CSignature { params, result, named, .. } = self;
        defmt::write!(f, "CSignature({}, result: {}, named: {})", params, result, named);
    }
}

/// The locations of a [`CSignature`]. As an iterator, it gives those of the arguments.
#[derive(Clone)]
pub struct CLayout<'a> {
    arguments: CPlacer,
    result: Pieces,
    params: &'a [CType],
    named: usize,
    next: usize,
}

impl CLayout<'_> {
    /// Where the result is. For a hidden return pointer this is one [`Fit::Indirect`] piece,
    /// which says where the caller passes the pointer.
    pub fn result(&self) -> Pieces {
        self.result
    }

    /// The stack bytes that the arguments so far take, not rounded up to the stack's alignment.
    pub fn stack_size(&self) -> u32 {
        self.arguments.placer.stack_size()
    }

    /// Places the next argument as if it had type `ty`.
    pub(crate) fn place(&mut self, ty: &CType) -> Result<Pieces, PlaceError> {
        let index = self.next;
        self.next = index.wrapping_add(1);
        let position = Position::Argument(index.try_into().unwrap_or(u16::MAX));
        Ok(self.arguments.place(ty, position, index >= self.named)?.unwrap_or(Pieces::NONE))
    }

    /// The number of the automaton's state. In equal states, later arguments are placed alike.
    pub fn state(&self) -> u32 {
        self.arguments.placer.state
    }
}

impl Iterator for CLayout<'_> {
    type Item = Result<Pieces, PlaceError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.params.get(self.next).map(|ty| self.place(ty))
    }
}

impl core::fmt::Debug for CLayout<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("CLayout").field("result", &self.result).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for CLayout<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "CLayout {{ result: {}, .. }}", self.result);
    }
}

/// The pieces of one value, by ascending offset: none if it is ignored, otherwise one or two.
#[derive(Clone, Copy)]
pub struct Pieces {
    pieces: [Piece; 2],
    len: u8,
}

impl Pieces {
    const UNUSED: Piece = Piece {
        location: Location::Stack(0),
        value_type: ValueType::Aggregate,
        location_type: ValueType::Aggregate,
        fit: Fit::Whole,
        offset: 0,
        size: 0,
    };
    const NONE: Pieces = Pieces { pieces: [Pieces::UNUSED; 2], len: 0 };
}

impl core::ops::Deref for Pieces {
    type Target = [Piece];

    fn deref(&self) -> &[Piece] {
        self.pieces.get(..self.len.into()).unwrap_or_default()
    }
}

impl core::fmt::Debug for Pieces {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Pieces {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{}", **self);
    }
}

/// A [`Placer`] with the means to classify any type.
#[derive(Clone)]
pub(super) struct CPlacer {
    pub placer: Placer,
    pub classifier: Option<&'static Classifier>,
    pub questions: &'static [(&'static str, u8)],
    pub chooser: Option<Chooser>,
    pub pointer_size: u32,
}

impl CPlacer {
    /// Places the next value. `None` means a result that needs a hidden pointer.
    pub fn place(
        &mut self,
        ty: &CType,
        position: Position,
        unnamed: bool,
    ) -> Result<Option<Pieces>, PlaceError> {
        let shape = ty.shape(self.pointer_size);
        let size = shape.size;
        let placement = self.step(ty, position, unnamed).and_then(|step| self.placer.take(step));
        let placement = placement.ok_or(PlaceError::NoRule { position, ty: ty.value_type() })?;

        let form = placement.form;
        if form.cut == Cut::Sized {
            self.placer.stack = self.placer.stack.saturating_add(size - size % 16);
        }
        if size > MAX_BYTES || self.placer.stack > MAX_BYTES {
            return Err(PlaceError::TooLarge { position });
        }
        let parts = match form.cut {
            Cut::HiddenPointer => return Ok(None),
            Cut::Ignored | Cut::Whole | Cut::Sized => [(ty.value_type(), 0, size); 2],
            Cut::Halves => {
                let half = form.pieces[0].1;
                let low = half.size(self.pointer_size);
                [(half, 0, low), (half, low, size.saturating_sub(low))]
            }
            Cut::OneField | Cut::TwoFields => {
                shape.fields().map(|(ty, offset)| (ty, offset, ty.size(self.pointer_size)))
            }
        };
        let [first, second] = placement.pieces(parts);
        Ok(Some(Pieces {
            pieces: [first.unwrap_or(Pieces::UNUSED), second.unwrap_or(Pieces::UNUSED)],
            len: u8::from(first.is_some()) + u8::from(second.is_some()),
        }))
    }

    fn place_hidden_pointer(&mut self, result: &CType) -> Result<Pieces, PlaceError> {
        let position = Position::Result(0);
        let pointer = &const { CType::PTR.with_flag(Flag::StructReturn) };
        match self.place(pointer, position, false)? {
            Some(Pieces { pieces: [mut piece, unused], len: 1 }) => {
                piece.value_type = result.value_type();
                piece.fit = Fit::Indirect;
                piece.size = result.size(self.pointer_size);
                Ok(Pieces { pieces: [piece, unused], len: 1 })
            }
            _ => Err(PlaceError::NoRule { position, ty: result.value_type() }),
        }
    }

    /// Walks the decision diagram to a column, and finds the current state's step in it.
    fn step(&self, ty: &CType, position: Position, unnamed: bool) -> Option<Step> {
        let classifier = self.classifier?;
        let shape = ty.shape(self.pointer_size);
        let [(first_field, _), (second_field, _)] = shape.fields();
        // In the order of the generator's `Attribute`. The answers to questions follow these.
        let attributes = [
            ty.value_type() as u8,
            ty.sign as u8,
            size_class(shape.size),
            shape.align_log2,
            first_field as u8,
            second_field as u8,
            ty.has_flag(Flag::InRegister).into(),
            ty.has_flag(Flag::Nest).into(),
            ty.has_flag(Flag::ByValue).into(),
            ty.has_flag(Flag::StructReturn).into(),
            unnamed.into(),
        ];
        let answer = |question: usize| {
            let &(name, outcomes) = self.questions.get(question)?;
            self.chooser?(&Question { name, outcomes, position, ty, unnamed })
        };

        let mut link = classifier.root;
        while link < COLUMN {
            let Node(attribute, threshold, below, otherwise) =
                *classifier.nodes.get(usize::from(link))?;
            let attribute = usize::from(attribute);
            let value = attributes.get(attribute).copied();
            let value = value.or_else(|| answer(attribute.wrapping_sub(attributes.len())));
            link = if value.unwrap_or(u8::MAX) < threshold { below } else { otherwise };
        }

        let column = usize::from(link - COLUMN);
        let index = column * usize::from(classifier.states) + self.placer.state as usize;
        let scalar_steps = self.placer.automaton.steps;
        match index.checked_sub(scalar_steps.len()) {
            None => scalar_steps.get(index).copied(),
            Some(index) => classifier.steps.get(index).copied(),
        }
    }
}

/// The smallest size that the tables treat like `size`.
fn size_class(size: u32) -> u8 {
    match size.checked_sub(EXACT_SIZES + 1) {
        Some(excess) => (EXACT_SIZES + 1 + excess % 16) as u8,
        None => size as u8,
    }
}
