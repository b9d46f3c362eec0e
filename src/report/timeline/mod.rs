//! Memory over time: the recorder, and the trace and the page that are made from what it kept.

#![allow(dead_code)]

mod html;
mod view;
