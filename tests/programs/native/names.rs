// Parks under Rust functions, or with an argument keeps four threads busy.
mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(never)]
        pub fn add(&self) -> u64 {
            println!("ready");
            wait();
            self.0
        }
    }

    #[inline(always)]
    fn wait() {
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}

fn churn() {
    for round in 0u64.. {
        let mut words: Vec<String> = (0..1000).map(|i| (i * round % 997).to_string()).collect();
        words.sort();
        std::thread::sleep(std::time::Duration::from_micros(words[0].len() as u64));
    }
}

fn main() {
    if std::env::args().len() > 1 {
        (0..4).for_each(|_| drop(std::thread::spawn(churn)));
    }
    println!("{}", shop::Cart(std::env::args().len() as u64).add());
}
