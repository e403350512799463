//! What a step and its helpers return.

use kubewright_model::Failure;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;
