//! `Bundle::open` on archives that the tests build.
#![cfg(test)]

mod apt;
mod damage;
mod fixture;
mod folder;
mod images;
mod safety;
