//! Joins streams of events by their numbers.

use std::iter::Peekable;

use helixa_core::Result;

/// Events with their numbers, in ascending order.
pub type Numbered<'a, T> = Box<dyn Iterator<Item = Result<(u64, T)>> + Send + 'a>;

struct Cursor<'a, T>(Peekable<Numbered<'a, T>>);

impl<T> Cursor<'_, T> {
    fn next_number(&mut self) -> Result<Option<u64>> {
        match self.0.peek() {
            None => Ok(None),
            Some(Ok((number, _))) => Ok(Some(*number)),
            Some(Err(error)) => Err(error.clone()),
        }
    }

    /// Takes the next event if it has this number.
    fn take(&mut self, number: u64) -> Option<T> {
        let event = self.0.next_if(|event| event.as_ref().is_ok_and(|(next, _)| *next == number))?;
        event.ok().map(|(_, event)| event)
    }
}

/// Calls `next` until it has no more events, or fails.
fn until_failure<'a, T>(mut next: impl FnMut() -> Result<Option<(u64, T)>> + Send + 'a) -> Numbered<'a, T> {
    let mut has_failed = false;
    Box::new(std::iter::from_fn(move || {
        let event = if has_failed { Ok(None) } else { next() };
        has_failed |= event.is_err();
        event.transpose()
    }))
}

/// Every event that is in either stream, with what each has of it.
pub fn side_by_side<'a, A: Send + 'a, B: Send + 'a>(
    first: Numbered<'a, A>,
    second: Numbered<'a, B>,
) -> Numbered<'a, (Option<A>, Option<B>)> {
    let (mut first, mut second) = (Cursor(first.peekable()), Cursor(second.peekable()));
    until_failure(move || {
        let lowest = [first.next_number()?, second.next_number()?].into_iter().flatten().min();
        Ok(lowest.map(|number| (number, (first.take(number), second.take(number)))))
    })
}

/// Every event that is in any of the streams, with what each has of it.
pub fn all_side_by_side<'a, T: Send + 'a>(streams: Vec<Numbered<'a, T>>) -> Numbered<'a, Vec<Option<T>>> {
    let mut cursors: Vec<_> = streams.into_iter().map(|stream| Cursor(stream.peekable())).collect();
    until_failure(move || {
        let numbers = cursors.iter_mut().map(Cursor::next_number).collect::<Result<Vec<_>>>()?;
        let lowest = numbers.into_iter().flatten().min();
        Ok(lowest.map(|number| (number, cursors.iter_mut().map(|cursor| cursor.take(number)).collect())))
    })
}
