//! Calls of builtins: each is checked, and becomes its intrinsic's operation.

use super::legalize::Node;
use super::{Builder, Value};
use crate::builtins::Conversion;
use crate::compiler::record::{Op, Ref};
use crate::compiler::{Error, Operation};
use crate::{Builtin, BuiltinError, Intrinsic, Param, Type};

impl Builder<'_> {
    /// Calls a [`Builtin`] or an [`Intrinsic`], and gives its result if it has one.
    ///
    /// # Errors
    /// If the target lacks it, or the arguments do not fit its
    /// [prototype](Builtin::prototype). [`finish`](Self::finish) then fails too.
    #[inline]
    pub fn builtin(
        &mut self,
        builtin: impl Into<Builtin>,
        arguments: &[Value],
    ) -> Result<Option<Value>, BuiltinError> {
        self.call_builtin(builtin.into(), arguments)
    }

    /// Like [`builtin`](Self::builtin), for a builtin's spelling or an intrinsic's mangled name.
    ///
    /// # Errors
    /// Those of `builtin`, and [`BuiltinError::UnknownName`].
    pub fn builtin_named(
        &mut self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, BuiltinError> {
        let Some(builtin) =
            Builtin::by_name(name).or_else(|| Intrinsic::by_name(name).map(Builtin::from))
        else {
            self.fail(Error::Builtin);
            return Err(BuiltinError::UnknownName);
        };
        self.call_builtin(builtin, arguments)
    }

    fn call_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[Value],
    ) -> Result<Option<Value>, BuiltinError> {
        self.link_soft_float_if(true);
        self.begin(Operation::Builtin);
        self.check_builtin(builtin, arguments).inspect_err(|_| self.fail(Error::Builtin))?;
        self.function.traits.is_exotic = true;
        let form = builtin.form(&self.config.target);
        let mut operands = [Ref::ZERO; 3];
        for ((operand, &argument), param) in
            operands.iter_mut().zip(arguments).zip(form.prototype.params())
        {
            let value = self.operand(argument, param.ty());
            *operand = self.convert(param.conversion, value);
        }
        let [a, b, c] = operands;
        let at = self.apply(&mut Node { op: Op::numbered(form.op.into()), ty: form.ty, a, b, c });
        Ok(form.prototype.result.map(|result| {
            let converted = self.convert(result.conversion, at);
            self.value(result.ty(), converted)
        }))
    }

    fn check_builtin(&self, builtin: Builtin, arguments: &[Value]) -> Result<(), BuiltinError> {
        let target = &self.config.target;
        let is_portable = builtin.is_portable(target);
        if !(builtin.is_native(target) || is_portable && self.config.portable_builtins) {
            return Err(BuiltinError::MissingFeature { builtin, is_portable });
        }
        let params = builtin.prototype(target).params();
        if arguments.len() != params.len() {
            return Err(BuiltinError::ArgumentCount {
                builtin,
                expected: params.len(),
                given: arguments.len(),
            });
        }
        let mut pairs = arguments.iter().zip(params).enumerate();
        pairs.try_for_each(|(index, (&argument, param))| {
            self.check_argument(builtin, index, argument, param)
        })
    }

    fn check_argument(
        &self,
        builtin: Builtin,
        index: usize,
        argument: Value,
        param: &Param,
    ) -> Result<(), BuiltinError> {
        let (expected, given) = (param.ty(), argument.ty());
        if given != expected {
            return Err(BuiltinError::ArgumentType { builtin, index, expected, given });
        }
        let Some(range) = param.range() else { return Ok(()) };
        let bits =
            self.as_constant(argument).ok_or(BuiltinError::NotConstant { builtin, index })?;
        let value = if given == Type::I32 { i64::from(bits as i32) } else { bits as i64 };
        if i32::try_from(value).is_ok_and(|value| range.contains(&value)) {
            return Ok(());
        }
        Err(BuiltinError::OutOfRange {
            builtin,
            index,
            value,
            min: *range.start(),
            max: *range.end(),
        })
    }

    fn convert(&mut self, conversion: Conversion, value: Ref) -> Ref {
        let (op, ty) = match conversion {
            Conversion::None => return value,
            Conversion::Sext8 => (Op::SEXT8, Type::I32),
            Conversion::Zext8 => (Op::ZEXT8, Type::I32),
            Conversion::Sext16 => (Op::SEXT16, Type::I32),
            Conversion::Zext16 => (Op::ZEXT16, Type::I32),
            Conversion::SextI64 => (Op::SEXT_I64, Type::I32),
            Conversion::ZextI64 => (Op::ZEXT_I64, Type::I32),
            Conversion::ToI32 => (Op::TO_I32, Type::I64),
        };
        self.apply2(op, ty, value, Ref::ZERO)
    }
}
