//! What an unknown value is made of, so that two evaluations can tell whether they mean the same one.
//!
//! A digest may be that of a secret. It has no `Debug`, and never leaves the process.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use sha2::{Digest as _, Sha256};

use super::{Data, Val};
use crate::catalog::USER_ASSIGNED_IDENTITY;
use crate::id::ResourceId;
use crate::template::limits::{MAX_SOURCES, MAX_TRACE_STEPS, STEP_BYTES};

pub type Digest = [u8; 32];

/// How a value is made. Two values with one digest are equal, as long as their sources stay as they are.
///
/// A value without a digest equals no other: it differs from one deployment to the next, or we cannot
/// tell how it is made. Whatever is made of such a value has no digest either.
#[derive(Clone)]
pub struct Trace(Option<Rc<Making>>);

#[derive(Clone)]
struct Making {
    digest: Option<Digest>,
    sources: Sources,
    /// If the value is simply a part of its one source's body: the path to it, such as `.identity`.
    part: Option<String>,
}

/// Sorted.
pub type Sources = Arc<[Source]>;

/// Something in Azure that a value is read from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// By `reference()` or a `list…` function.
    Resource(ResourceId),
    /// By `reference()`, for nothing but the ids of the resource's own identity.
    Principal(ResourceId),
    /// By a function such as `resourceGroup()`.
    Scope(ResourceId),
    /// By a parameter's reference to a key vault.
    VaultSecret(ResourceId),
}

impl Source {
    pub fn id(&self) -> &ResourceId {
        match self {
            Self::Resource(id) | Self::Principal(id) | Self::Scope(id) | Self::VaultSecret(id) => {
                id
            }
        }
    }
}

impl Trace {
    pub const NONE: Self = Self(None);

    pub fn digest(&self) -> Option<Digest> {
        self.0.as_ref()?.digest
    }

    pub fn sources(&self) -> Option<&Sources> {
        let sources = &self.0.as_ref()?.sources;
        (!sources.is_empty()).then_some(sources)
    }

    /// Says that the value is the part at this path of its source's body. The path is in lower case.
    pub fn of_part(mut self, path: String) -> Self {
        if let Some(making) = self.0.as_mut().map(Rc::make_mut) {
            match &making.sources[..] {
                [Source::Resource(id)] if is_id_of_identity(id, &path) => {
                    making.sources = Arc::new([Source::Principal(id.clone())]);
                }
                _ => making.part = (path.matches('.').count() < 2).then_some(path),
            }
        }
        self
    }
}

/// Whether the path leads to an id that lasts as long as the resource has its identity.
/// <https://learn.microsoft.com/en-us/entra/identity/managed-identities-azure-resources/overview>
fn is_id_of_identity(resource: &ResourceId, path: &str) -> bool {
    match path {
        ".identity.principalid" | ".identity.tenantid" => true,
        ".properties.principalid" | ".properties.clientid" | ".properties.tenantid" => {
            resource.is_type(USER_ASSIGNED_IDENTITY)
        }
        _ => false,
    }
}

/// Makes the traces of one expansion. It has a limit of its own, so it never stops an evaluation.
#[derive(Default)]
pub struct Tracer {
    steps: Cell<usize>,
}

impl Tracer {
    /// The trace of what `operation` makes of `inputs`, and of nothing else.
    pub fn derive<'v>(&self, operation: &str, inputs: impl IntoIterator<Item = &'v Val>) -> Trace {
        let mut draft = self.draft(operation);
        inputs.into_iter().for_each(|input| draft.value(input));
        draft.finish()
    }

    /// The trace of `value[key]`.
    pub fn member(&self, value: &Val, key: &Val) -> Trace {
        let trace = self.derive("member", [value, key]);
        let outer = match &value.data {
            Data::Unknown(Trace(Some(making))) => making.part.as_ref(),
            _ => None,
        };
        match outer.zip(key.as_str().filter(|key| !key.contains('.'))) {
            Some((outer, key)) => trace.of_part(format!("{outer}.{}", key.to_lowercase())),
            None => trace,
        }
    }

    /// The trace of what `operation` reads from `source`.
    pub fn read(&self, operation: &str, source: Source, arguments: &[Val]) -> Trace {
        let mut draft = self.draft(operation);
        draft.text(source.id().key());
        draft.sources.push(Arc::new([source]));
        arguments.iter().for_each(|argument| draft.value(argument));
        draft.finish()
    }

    /// Starts a trace whose inputs come one by one.
    pub fn draft(&self, operation: &str) -> Box<Draft<'_>> {
        let mut draft = Box::new(Draft {
            tracer: self,
            hasher: Some(Sha256::new()),
            sources: Vec::new(),
        });
        draft.text(operation);
        draft
    }

    fn may_spend(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_add(steps));
        self.steps.get() <= MAX_TRACE_STEPS
    }
}

pub struct Draft<'t> {
    tracer: &'t Tracer,
    /// None once an input has no digest.
    hasher: Option<Sha256>,
    sources: Vec<Sources>,
}

impl Draft<'_> {
    pub fn text(&mut self, text: &str) {
        self.write(b't', text.as_bytes());
    }

    pub fn trace(&mut self, trace: &Trace) {
        match trace.digest() {
            Some(digest) => self.write(b'?', &digest),
            None => self.hasher = None,
        }
        self.sources.extend(trace.sources().cloned());
    }

    /// The trace of an array or object is kept with it, so each is gone through once.
    pub fn value(&mut self, value: &Val) {
        let tracer = self.tracer;
        match &value.data {
            Data::Null => self.write(b'0', &[]),
            Data::Bool(flag) => self.write(b'b', &[u8::from(*flag)]),
            Data::Int(number) => self.write(b'i', &number.to_le_bytes()),
            Data::Decimal(number) => self.write(b'd', number.as_str().as_bytes()),
            Data::Text(text) => self.text(text),
            Data::Unknown(trace) => self.trace(trace),
            Data::Array(items) => {
                self.trace((items.trace).get_or_init(|| tracer.derive("[]", &items.list)))
            }
            Data::Object(members) | Data::Partial(members, _) => {
                self.trace(members.trace.get_or_init(|| {
                    let mut draft = tracer.draft("{}");
                    for (key, member) in &members.list {
                        draft.text(key);
                        draft.value(member);
                    }
                    draft.finish()
                }));
                if let Data::Partial(_, rest) = &value.data {
                    self.write(b'+', &[]);
                    self.trace(rest);
                }
            }
        }
    }

    pub fn finish(&mut self) -> Trace {
        let count = self.sources.iter().map(|sources| sources.len()).sum();
        if !self.tracer.may_spend(count) {
            return Trace::NONE;
        }
        let sources = match &self.sources[..] {
            [only] => only.clone(),
            several => {
                let all = BTreeSet::from_iter(several.iter().flat_map(|sources| sources.iter()));
                all.into_iter().cloned().collect()
            }
        };
        if sources.len() > MAX_SOURCES {
            return Trace::NONE;
        }
        let digest = self.hasher.take().map(|hasher| hasher.finalize().into());
        Trace(Some(Rc::new(Making {
            digest,
            sources,
            part: None,
        })))
    }

    /// The kind and the length keep one input from running into the next.
    fn write(&mut self, kind: u8, bytes: &[u8]) {
        if !self.tracer.may_spend(1 + bytes.len() / STEP_BYTES) {
            self.hasher = None;
        }
        if let Some(hasher) = &mut self.hasher {
            hasher.update([kind]);
            hasher.update(bytes.len().to_le_bytes());
            hasher.update(bytes);
        }
    }
}
