//! Random C types, with a layout worked out apart from the library's.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    /// As `rvjit abi` spells it.
    pub name: &'static str,
    pub c: &'static str,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Struct,
    Packed,
    Union,
    Aligned(usize),
}

#[derive(Clone)]
pub enum Ty {
    Scalar(Scalar),
    Aggregate(Kind, Vec<Ty>),
    Array(Box<Ty>, usize),
}

pub struct Generator {
    pub random: Rng,
    pub word: usize,
}

impl Generator {
    fn scalar(&mut self, floats_in_ten: u32) -> Scalar {
        let integers = [
            ("bool", "_Bool", 1),
            ("i8", "signed char", 1),
            ("u8", "unsigned char", 1),
            ("i16", "short", 2),
            ("u16", "unsigned short", 2),
            ("i32", "int", 4),
            ("u32", "unsigned", 4),
            ("i64", "long long", 8),
            ("u64", "unsigned long long", 8),
            ("ptr", "void *", self.word),
            ("f128", "long double", 16),
            ("i128", "__int128", 16),
        ];
        let floats = [("f32", "float", 4), ("f64", "double", 8)];
        let choices = match self.random.u32(..10) < floats_in_ten {
            true => &floats[..],
            false => &integers[..integers.len() - usize::from(self.word == 4)],
        };
        let (name, c, size) = choices[self.random.usize(..choices.len())];
        Scalar { name, c, size }
    }

    /// Mostly small, since that is where the rules are.
    fn aggregate(&mut self, depth: u32) -> Ty {
        let kind = match self.random.u32(..20) {
            0..3 => Kind::Packed,
            3..5 => Kind::Union,
            5 => Kind::Aligned(4 << self.random.u32(..4)),
            _ => Kind::Struct,
        };
        let count = [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 4][self.random.usize(..12)];
        Ty::Aggregate(kind, (0..count).map(|_| self.member(depth + 1)).collect())
    }

    fn member(&mut self, depth: u32) -> Ty {
        match self.random.u32(..10) {
            0 if depth < 3 => self.aggregate(depth),
            1 if depth < 3 => {
                let counts = [0, 1, 1, 2, 2, 3, 5, if depth == 1 { 37 } else { 2 }];
                let count = counts[self.random.usize(..counts.len())];
                Ty::Array(Box::new(self.member(depth + 1)), count)
            }
            _ => Ty::Scalar(self.scalar(5)),
        }
    }

    /// The type of an argument or a result. C promotes small scalars that come after `...`.
    pub fn value(&mut self, aggregates_in_ten: u32, floats_in_ten: u32, unnamed: bool) -> Ty {
        if self.random.u32(..10) < aggregates_in_ten {
            return self.aggregate(0);
        }
        loop {
            let scalar = self.scalar(floats_in_ten);
            if !unnamed || (scalar.size >= 4 && scalar.name != "f32") {
                return Ty::Scalar(scalar);
            }
        }
    }
}

impl Ty {
    pub fn align(&self) -> usize {
        match self {
            Ty::Scalar(scalar) => scalar.size,
            Ty::Array(element, _) => element.align(),
            Ty::Aggregate(Kind::Packed, _) => 1,
            Ty::Aggregate(kind, members) => {
                let least = if let Kind::Aligned(bytes) = kind { *bytes } else { 1 };
                members.iter().map(Ty::align).fold(least, usize::max)
            }
        }
    }

    /// For each byte, the bits that a value of this type can set. Padding has none.
    pub fn mask(&self) -> Vec<u8> {
        match self {
            Ty::Scalar(scalar) => vec![if scalar.name == "bool" { 1 } else { 0xff }; scalar.size],
            Ty::Array(element, count) => element.mask().repeat(*count),
            Ty::Aggregate(kind, members) => {
                let mut mask = Vec::new();
                for member in members {
                    let offset = match kind {
                        Kind::Union => 0,
                        Kind::Packed => mask.len(),
                        _ => mask.len().next_multiple_of(member.align()),
                    };
                    let inner = member.mask();
                    mask.resize(mask.len().max(offset + inner.len()), 0);
                    mask[offset..].iter_mut().zip(inner).for_each(|(byte, bits)| *byte |= bits);
                }
                mask.resize(mask.len().next_multiple_of(self.align()), 0);
                mask
            }
        }
    }

    /// Whether it holds an empty union, an array of empty structs or an array of length zero.
    /// GCC 12 does not flatten such a struct, though the psABI says to.
    pub fn trips_gcc_flattening(&self) -> bool {
        match self {
            Ty::Scalar(_) => false,
            Ty::Array(element, _) => self.mask().is_empty() || element.trips_gcc_flattening(),
            Ty::Aggregate(kind, members) => {
                (*kind == Kind::Union && self.mask().is_empty())
                    || members.iter().any(Ty::trips_gcc_flattening)
            }
        }
    }

    /// A C declaration of `name`.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Ty::Scalar(scalar) => format!("{} {name}", scalar.c),
            Ty::Array(element, count) => element.declare(&format!("{name}[{count}]")),
            Ty::Aggregate(kind, members) => {
                let members = members.iter().enumerate();
                let members: String =
                    members.map(|(n, ty)| ty.declare(&format!("m{n}")) + "; ").collect();
                let head = match kind {
                    Kind::Struct => "struct".to_owned(),
                    Kind::Union => "union".to_owned(),
                    Kind::Packed => "struct __attribute__((packed))".to_owned(),
                    Kind::Aligned(bytes) => format!("struct __attribute__((aligned({bytes})))"),
                };
                format!("{head} {{ {members}}} {name}")
            }
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(scalar) => f.write_str(scalar.name),
            Ty::Array(element, count) => write!(f, "[{count} x {element}]"),
            Ty::Aggregate(kind, members) => {
                match kind {
                    Kind::Struct => {}
                    Kind::Packed => f.write_str("packed")?,
                    Kind::Union => f.write_str("union")?,
                    Kind::Aligned(bytes) => write!(f, "aligned {bytes} ")?,
                }
                write!(
                    f,
                    "{{{}}}",
                    members.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}
