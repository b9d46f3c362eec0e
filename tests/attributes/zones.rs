use crate::{block, here};
use heapzones::{Zone, ZoneFutureExt, zone};
use std::cell::Cell;
use std::error::Error;
use std::fmt::Display;
use std::pin::Pin;
use tokio::task::yield_now;

struct Parser<T> {
    items: Vec<T>,
}

impl<T: Clone> Parser<T> {
    #[zone]
    fn push(&mut self, item: impl Into<T>) -> &mut T {
        self.items.reserve_exact(1);
        self.items.push(item.into());
        &mut self.items[0]
    }

    #[zone("listing")]
    fn list<const N: usize>(&self) -> impl Iterator<Item = T> + use<T, N> {
        self.items.clone().into_iter().take(N)
    }

    #[zone]
    async fn first(&mut self) -> Option<&mut T> {
        yield_now().await;
        self.items.first_mut()
    }

    #[zone]
    async fn finish(self) -> impl Iterator<Item = T> {
        self.items.into_iter()
    }
}

#[tokio::test]
async fn methods_may_be_generic_and_return_borrows_or_impl_trait() {
    let mut parser = Parser::<u64> { items: Vec::new() };
    *parser.push(7u8) += 1;
    assert_eq!(parser.list::<1>().sum::<u64>(), 8);
    assert_eq!(["push", "listing"].map(|name| Zone::named(name).stats().total), [8, 8]);
    *parser.first().await.unwrap() += 1;
    assert_eq!(parser.finish().await.sum::<u64>(), 9);
}

#[test]
fn every_way_out_leaves_the_zone() {
    #[zone]
    fn r#match(text: &str) -> Result<String, Box<dyn Error>> {
        #![allow(unused_variables)]
        let unused = 1;
        match text.parse::<u8>()? {
            0 => return Ok("early".to_owned()),
            1 => std::panic::resume_unwind(Box::new(())),
            _ => {}
        }
        Ok(here())
    }

    assert!(r#match("x").is_err());
    assert_eq!(r#match("0").unwrap(), "early");
    assert!(std::panic::catch_unwind(|| drop(r#match("1"))).is_err());
    assert_eq!([r#match("2").unwrap(), here()], ["/match", "/"]);
}

#[test]
fn functions_that_call_each_other_do_not_nest_deeper() {
    #[zone]
    fn expression(depth: u32) -> String {
        if depth == 0 { here() } else { term(depth) }
    }

    #[zone]
    fn term(depth: u32) -> String {
        expression(depth - 1)
    }

    assert_eq!(expression(100), "/expression");
}

#[tokio::test]
async fn async_functions_that_call_each_other_do_not_nest_deeper() {
    #[zone]
    async fn folder(depth: u32) -> String {
        yield_now().await;
        if depth == 0 { here() } else { entry(depth).await }
    }

    #[zone]
    async fn entry(depth: u32) -> String {
        Box::pin(folder(depth - 1)).await
    }

    assert_eq!(folder(20).await, "/folder");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_future_stays_send_and_is_in_its_zone_only_while_it_is_polled() {
    // A `Cell` is `Send`, but a reference to one is not.
    #[zone]
    async fn handle(calls: Cell<u32>) -> Vec<u8> {
        for _ in 0..10 {
            drop(block(100));
            calls.set(calls.get() + 1);
            yield_now().await;
        }
        query().await
    }

    #[zone]
    async fn query() -> Vec<u8> {
        yield_now().await;
        block(3000)
    }

    let bystander = async {
        for _ in 0..10 {
            assert_eq!(here(), "/");
            yield_now().await;
        }
    };
    let task = tokio::spawn(async { tokio::join!(handle(Cell::new(0)), bystander) });
    let _rows = task.await.unwrap();
    let handle = Zone::named("handle");
    // `yield_now` may allocate, to remember its waker.
    assert!((4000..4500).contains(&handle.stats().total));
    assert!((3000..3500).contains(&handle.child("query").stats().current));
}

#[tokio::test]
async fn an_async_function_finds_its_parent_at_the_first_poll() {
    #[zone]
    async fn step() -> String {
        here()
    }

    let future = Zone::named("caller").run(step);
    assert_eq!(future.in_zone(Zone::named("poller")).await, "/poller/step");
}

#[tokio::test]
async fn an_async_function_converts_errors_and_coerces_what_it_returns() {
    #[zone]
    async fn show(text: &str) -> Result<Box<dyn Display>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new("nothing"));
        }
        Ok(Box::new(text.parse::<u8>()?))
    }

    #[zone]
    async fn forever() -> ! {
        loop {
            yield_now().await;
        }
    }

    assert_eq!(show("").await.unwrap().to_string(), "nothing");
    assert_eq!(show("07").await.unwrap().to_string(), "7");
    assert!(show("x").await.is_err());
    drop(forever());
}

#[tokio::test]
async fn a_returned_future_runs_in_the_zone() {
    type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

    // What `#[async_trait]` makes of a method.
    #[zone]
    fn boxed(text: &str) -> Boxed<'_, Result<String, Box<dyn Error>>> {
        Box::pin(async move {
            text.parse::<u8>()?;
            Ok(here())
        })
    }

    #[zone]
    fn prepared() -> impl Future<Output = [String; 2]> + Send {
        let at_call = here();
        async move { [at_call, here()] }
    }

    assert_eq!(boxed("1").await.unwrap(), "/boxed");
    assert_eq!(prepared().await, ["/prepared"; 2]);
}
