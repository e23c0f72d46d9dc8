//! Orders the blocks of a function so that threads which have diverged come together again as early as they can.

/// For each block, the headers of the loops around it from the outermost, and then the block itself. Each stands as
/// its position in reverse post-order, so a block that comes after a loop sorts after every block in the loop.
///
/// `None` if a loop can be entered at two blocks.
pub(super) fn block_places(successors: &[Vec<usize>]) -> Option<Vec<Vec<u32>>> {
    let order = reverse_post_order(successors);
    let mut rank = vec![u32::MAX; successors.len()];
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (position, &block) in order.iter().enumerate() {
        rank[block] = position as u32;
        successors[block]
            .iter()
            .for_each(|next| predecessors[*next].push(block));
    }
    let mut places = vec![Vec::new(); successors.len()];
    for &header in &order {
        let mut open: Vec<usize> = predecessors[header]
            .iter()
            .copied()
            .filter(|from| rank[*from] >= rank[header])
            .collect();
        if !open.is_empty() {
            places[header].push(rank[header]);
        }
        while let Some(block) = open.pop() {
            if rank[block] < rank[header] {
                return None;
            }
            if places[block].last() != Some(&rank[header]) {
                places[block].push(rank[header]);
                open.extend(&predecessors[block]);
            }
        }
    }
    places
        .iter_mut()
        .zip(rank)
        .for_each(|(place, own)| place.push(own));
    Some(places)
}

fn reverse_post_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    is_seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|next| !is_seen[**next]) {
            Some(&next) => {
                is_seen[next] = true;
                path.push((next, successors[next].iter()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
