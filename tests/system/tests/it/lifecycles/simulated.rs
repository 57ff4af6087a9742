//! Random steps through the services' rules alone, with no database. Events come late and in any
//! order.

use super::world::World;

#[test]
fn random_lifecycles_leave_endings_to_hr_undo_rescinded_hires_and_keep_dates_clearances_and_seats_right()
 {
    let seeds = std::env::var("LIFECYCLE_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let catalog = contracts::catalog();
    let mut stories = String::new();
    for seed in 0..seeds {
        let mut world = World::new(seed);
        for _ in 0..4 {
            for _ in 0..40 {
                world.step(&catalog);
            }
            world.settle(&catalog);
            world.check_settled();
        }
        if seed < 100 {
            stories.extend(world.story);
        }
    }

    let rare = [
        "HireRescinded",
        "EmployeeRehired",
        "EmployeeCleared",
        "EquipmentOutstanding",
        "HireDeclined",
        "\"reinstatements\":2",
    ];
    assert_eq!(
        rare.into_iter().find(|sign| !stories.contains(sign)),
        None,
        "no seed came to this"
    );
}
